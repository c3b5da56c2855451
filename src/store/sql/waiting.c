#include "store/sql/waiting.h"

#include "base/process.h"
#include "store/login.h"
#include "store/sql/room.h"

enum { LONGEST_PAUSE_MS = 2000 };

/* Every waiter asks at least once in a period of this length. */
enum { COUNTING_PERIOD_MS = 2000 };

static void *run_listener(void *arg)
{
    struct hfi_sql *sql = arg;
    struct hfi_call call = {.deadline = HFI_NEVER, .cancel = sql->listener.stop};
    for (unsigned failures = 0;; failures++) {
        hf_status status = sql->dialect->listen(sql, &call);
        if (status == HF_CANCELLED)
            return NULL;
        hfi_log(&sql->store, HF_LOG_INFO, "waiters poll: %s",
                status == HF_BUSY ? "the server is short of connections" : hf_last_error());
        if (atomic_exchange(&sql->listener.listening, false)) {
            hfi_wake_name(&sql->store, NULL);
            failures = 0;
        }
        if (status == HF_BUSY || (status == HF_UNAVAILABLE && hfi_sql_is_crowded(sql))) {
            sql->listener.gave_way = true;
            return NULL;
        }
        bool may_pass = hfi_may_be_outage(status, true, hfi_login_is_rotating(&sql->store));
        /* The pauses start near 30 ms. */
        if (!may_pass || hfi_back_off(failures + 5, LONGEST_PAUSE_MS, &call) != HF_OK)
            return NULL;
    }
}

/* Without a listener waiters poll, so a failure here is not the caller's. */
static void start_listener(struct hfi_sql *sql)
{
    if (!sql->dialect->listen || hfi_sql_is_crowded(sql) ||
        atomic_exchange(&sql->listener.starting, true))
        return;
    if (atomic_exchange(&sql->listener.gave_way, false))
        hfi_sql_stop_listening(sql);
    if (!sql->listener.stop && hf_cancel_new(&sql->listener.stop) == HF_OK &&
        hfi_thread_start(&sql->listener.thread, "listener", run_listener, sql) != HF_OK) {
        hf_cancel_free(sql->listener.stop);
        sql->listener.stop = NULL;
    }
    sql->listener.starting = false;
}

void hfi_sql_listening(struct hfi_sql *sql)
{
    sql->listener.listening = true;
    hfi_wake_name(&sql->store, NULL); /* for what was sent before now */
}

void hfi_sql_stop_listening(struct hfi_sql *sql)
{
    if (!sql->listener.stop)
        return;
    hf_cancel_fire(sql->listener.stop);
    pthread_join(sql->listener.thread, NULL);
    hf_cancel_free(sql->listener.stop);
    sql->listener.stop = NULL;
}

/* About how many of the client's claims wait. The store is not told of each one's end, so it counts
 * those that it has lately answered. A race can only make the count a little wrong. */
static int64_t count_waiters(struct hfi_sql *sql, struct hfi_sql_waiter *waiter, hfi_time now)
{
    int64_t period = now / (COUNTING_PERIOD_MS * HFI_MS) + 1;
    int64_t before = sql->waiters.period;
    if (before < period && atomic_compare_exchange_strong(&sql->waiters.period, &before, period)) {
        int64_t counted = atomic_exchange(&sql->waiters.current, 0);
        sql->waiters.previous = before == period - 1 ? counted : 0;
    }
    if (waiter->counted_in != period)
        sql->waiters.current++;
    waiter->counted_in = period;
    return hfi_max(sql->waiters.current, sql->waiters.previous);
}

int64_t hfi_sql_poll_ms(struct hfi_sql *sql, struct hfi_sql_waiter *waiter, int64_t ahead)
{
    bool listening = sql->listener.listening;
    int64_t ms = sql->dialect->listening_retry_ms;
    if (listening && (ms == 0 || ahead > HFI_SQL_NEAR_FRONT))
        return 0;
    struct hfi_sql_arrival here = {hfi_now(), ahead};
    if (!listening) {
        start_listener(sql);
        if (waiter->arrival.time == 0)
            waiter->arrival = here;
        ms = hfi_jitter(hfi_sql_pause_ms(waiter->arrival, here.time, ahead));
    }
    if (waiter->advance.time == 0 || waiter->advance.ahead != ahead)
        waiter->advance = here;
    return hfi_max(ms, hfi_sql_crowd_pause_ms(count_waiters(sql, waiter, here.time),
                                              here.time - waiter->advance.time));
}

void hfi_sql_answer_waiter(struct hfi_sql *sql, struct hfi_sql_waiter *waiter,
                           const struct hfi_ask *ask, struct hfi_sql_place place,
                           struct hfi_answer *answer)
{
    answer->tokens = ask->tokens;
    /* A poll may only read its lease, as written by a request that no replica confirmed. With no
     * lease to count on, the waiter asks for its grant and does not take it from a message. */
    int64_t lease_ms = waiter->in_doubt ? 0 : hfi_max(place.lease_left_us / 1000, 0);
    answer->lease_ms = hfi_min(lease_ms, ask->wait_lease_ms);
    hfi_sql_plan_rest(sql, &waiter->rest, ask, place.ahead - hfi_max(place.seats - 1, 0),
                      place.lease_left_us / 1000, answer);
    int64_t pause_ms = hfi_sql_poll_ms(sql, waiter, place.ahead);
    int64_t blocker_ms = hfi_sql_blocker_ms(place);
    answer->retry_ms = pause_ms > 0 ? hfi_min(pause_ms, blocker_ms) : blocker_ms;
}

void hfi_sql_note_request(struct hfi_sql *sql, struct hfi_sql_waiter *waiter, int64_t server,
                          hf_status status)
{
    if (waiter && status == HF_UNAVAILABLE)
        waiter->in_doubt = true;
    else if (waiter && (status == HF_BUSY || waiter->server || waiter->in_doubt))
        waiter->server = server ? server : sql->address.server;
}
