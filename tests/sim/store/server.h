/* The store itself: a queue of claims for each name. Each operation is one atomic step. */
#ifndef SIM_SERVER_H
#define SIM_SERVER_H

#include "model.h"

enum operation_kind {
    DO_CLAIM,
    DO_RELEASE,
    DO_KEEP_WAITING,
    DO_RENEW,
    DO_AMEND,
    DO_BREAK,
    DO_BREAK_NOW,
    DO_PING
};

struct operation {
    enum operation_kind kind;
    struct name *name;
    struct claim *claim;
    struct hfi_ask ask; /* a renewal uses its lease_ms */
    int64_t token;      /* for a renewal, an amendment or a break */
    bool share;         /* an amendment is a downgrade, to the name's limit */

    bool done;
    hf_status status;
    struct hfi_answer answer;
    bool look_again;
    enum hfi_renewal_result renewal;
};

/* The server calls `wake_up` for each waiter that it lets in. */
void server_begin(void (*wake_up)(const struct claim *claim, int64_t token));

void server_apply(struct operation *operation);

/* Where claims last as long as a session, any word from the client extends them all. */
void server_hear(const struct client *client);

/* Forgets every claim. Tokens go on rising. */
void server_restart_empty(void);

#endif
