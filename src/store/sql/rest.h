/* Leaving room for the application, however many clients wait.
 *
 * Waiters ask the server how full it is. When it is short of connections, one whose client has
 * nothing else to do rests: it closes its connections, and makes a new one for each request. */
#ifndef HOLDFAST_SQL_REST_H
#define HOLDFAST_SQL_REST_H

#include "store/sql/pace.h"
#include "store/sql/sql.h"

/* A waiter's part in this. It starts as zero. */
struct hfi_sql_rest {
    hfi_time began;                  /* at its first request */
    hfi_time sent;                   /* when its latest began */
    hfi_time failing_since;          /* 0 if its latest request was answered */
    struct hfi_sql_arrival position; /* when it last moved up, and to where */
    bool rested;
};

/* Updates hfi_sql_room() on one of the pool's connections, unless the server was asked lately. */
hf_status hfi_sql_ask_for_load(struct hfi_pool *pool, int64_t unless_within_ms,
                               const struct hfi_call *call);

/* Before a waiter's request. HF_UNAVAILABLE if it would only join a crowd of stuck ones. */
hf_status hfi_sql_admit_waiter(struct hfi_sql *sql, struct hfi_sql_rest *rest,
                               const struct hfi_call *call);

/* For a claim that must wait: asks the server for its load, unless that is known well enough. */
void hfi_sql_look_at_room(struct hfi_sql *sql, const struct hfi_sql_rest *rest,
                          const struct hfi_call *call);

/* Each of these sets answer->rest_ms if the waiter should rest. `turns` is as in pace.h. */
void hfi_sql_plan_rest(struct hfi_sql *sql, struct hfi_sql_rest *rest, const struct hfi_ask *ask,
                       int64_t turns, int64_t lease_left_ms, struct hfi_answer *answer);
void hfi_sql_rest_after_failure(struct hfi_sql *sql, struct hfi_sql_rest *rest,
                                const struct hfi_ask *ask, struct hfi_answer *answer);

/* For a claim that the store no longer has. */
void hfi_sql_note_lost_place(struct hfi_sql *sql, const struct hfi_sql_rest *rest);

/* Whether the waiter is resting far from its turn, so that it need only keep its place. */
static inline bool hfi_sql_rests_far_back(const struct hfi_sql_rest *rest)
{
    return rest->rested && rest->position.ahead > HFI_SQL_FRONT_TURNS;
}

#endif
