/* How a waiter hears of its turn: from the dialect's listener, or else by polling. */
#ifndef HOLDFAST_SQL_WAITING_H
#define HOLDFAST_SQL_WAITING_H

#include "store/sql/pace.h"
#include "store/sql/sql.h"

/* The state of a claim that may queue. */
struct hfi_sql_waiter {
    struct hfi_sql_arrival arrival; /* zero until it first polls */
    bool in_doubt;                  /* a request failed, and may have applied */
    _Atomic int64_t server;         /* that last answered it; 0 if it was granted at once */
};

/* The longest that a claim with `ahead` others before it should wait to ask again, or 0 for as long
 * as the core likes. The first call starts the listener. */
int64_t hfi_sql_poll_ms(struct hfi_sql *sql, struct hfi_sql_waiter *waiter, int64_t ahead);

/* For a dialect's listen(): wake-ups will arrive from now on. */
void hfi_sql_listening(struct hfi_sql *sql);

void hfi_sql_stop_listening(struct hfi_sql *sql);

#endif
