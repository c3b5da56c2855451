/* The terms that a job runs on: how long it may, and how its guard learns of that. Functions that
 * return an int give 0, or report the failure and give the exit status. */
#ifndef HOLDFAST_CLI_TERMS_H
#define HOLDFAST_CLI_TERMS_H

#include "args.h"
#include "job/wire.h"

/* Another process that has the hold, and sends this one what a guard would be sent. */
struct holder {
    int socket;
    struct message plan;
    struct message lease; /* the latest MSG_LEASE or MSG_LOST */
};

/* A nested run has neither a hold nor a holder, and ends with the outer hold. */
struct terms {
    const hf_hold *hold;
    struct holder *holder;
    int64_t grace_ms;
    int64_t max_hold_ms; /* 0 for no limit */
};

/* Sets the grace and the limit as the command line says, for a lease of this length. */
int terms_choose(struct terms *terms, const struct args *args, int64_t lease_ms);

/* Renews a hold that has too little of its lease left to start a job, unless `give_up` returns
 * other than 0, which is then the result. */
int terms_secure(const struct terms *terms, hf_client *client, int (*give_up)(void));

/* Fills in the MSG_PLAN for a job that starts now. Gives a descriptor that is readable when there
 * is news for terms_hear(), or -1 if there will be none. */
int terms_plan(const struct terms *terms, struct message *plan, int *news);

/* False if no more news will come. If the holder has died, so does this process, which leaves the
 * guard to stop the job and release the hold. */
bool terms_hear(const struct terms *terms);

/* Sends the time for KILL if that has moved, or word of the loss. False if that must be tried
 * again. `kill_at` is what was last sent: NEVER at first, and 0 after a loss. */
bool terms_send(const struct terms *terms, int socket, int64_t *kill_at);

/* How long until terms_send() is due again, for poll(). */
int terms_nap_ms(const struct terms *terms, int64_t kill_at);

#endif
