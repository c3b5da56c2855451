/* How a waiter hears of its turn: from the dialect's listener, or else by polling. */
#ifndef HOLDFAST_SQL_WAITING_H
#define HOLDFAST_SQL_WAITING_H

#include "base/atomic.h"
#include "store/sql/pace.h"
#include "store/sql/rest.h"

/* The state of a claim that may queue. */
struct hfi_sql_waiter {
    struct hfi_sql_arrival arrival; /* zero until it first polls */
    struct hfi_sql_arrival advance; /* when it was first found at its present place */
    int64_t counted_in;             /* the latest period in which sql->waiters counted it */
    bool in_doubt;                  /* a request failed, and may have applied */
    struct hfi_sql_rest rest;
    hfi_atomic_int64 server; /* that last answered it; 0 if it was granted at once */
};

/* Where a request found a claim that is still waiting. */
struct hfi_sql_place {
    int64_t ahead; /* how many claims */
    int64_t seats; /* how many may hold at once, if that is known and more than one */
    int64_t lease_left_us;
    int64_t blocker_left_us; /* until the first of those ahead expires */
};

/* When a waiter must ask again at the latest, since nothing tells it of a claim that expires. */
static inline int64_t hfi_sql_blocker_ms(struct hfi_sql_place place)
{
    return hfi_max(place.blocker_left_us, 0) / 1000 + 1;
}

/* The longest that a claim should wait to ask again, or 0 for as long as the core likes. It starts
 * the listener. */
int64_t hfi_sql_poll_ms(struct hfi_sql *sql, struct hfi_sql_waiter *waiter, int64_t ahead);

/* Fills in all but the token: what lease the waiter may count on, and when it should ask again. The
 * first call starts the listener. */
void hfi_sql_answer_waiter(struct hfi_sql *sql, struct hfi_sql_waiter *waiter,
                           const struct hfi_ask *ask, struct hfi_sql_place place,
                           struct hfi_answer *answer);

/* Comes after each request for a claim. `waiter` is NULL for a try, and `server` is what
 * sql->address.server was before the request. */
void hfi_sql_note_request(struct hfi_sql *sql, struct hfi_sql_waiter *waiter, int64_t server,
                          hf_status status);

/* For a dialect's listen(): wake-ups will arrive from now on. */
void hfi_sql_listening(struct hfi_sql *sql);

void hfi_sql_stop_listening(struct hfi_sql *sql);

#endif
