#include "store/sql/waiting.h"

#include "base/process.h"

enum { LONGEST_PAUSE_MS = 2000 };

static void *run_listener(void *arg)
{
    struct hfi_sql *sql = arg;
    struct hfi_call call = {.deadline = HFI_NEVER, .cancel = sql->listener.stop};
    for (unsigned failures = 0;; failures++) {
        hf_status status = sql->dialect->listen(sql, &call);
        if (status == HF_CANCELLED)
            return NULL;
        hfi_log(&sql->store, HF_LOG_INFO, "waiters poll: %s", hf_last_error());
        if (atomic_exchange(&sql->listener.listening, false)) {
            hfi_wake_name(&sql->store, NULL);
            failures = 0;
        }
        /* The pauses start near 30 ms. */
        if (status != HF_UNAVAILABLE ||
            hfi_back_off(failures + 5, LONGEST_PAUSE_MS, &call) != HF_OK)
            return NULL;
    }
}

/* Without a listener waiters poll, so a failure here is not the caller's. */
static void start_listener(struct hfi_sql *sql)
{
    if (!sql->dialect->listen || atomic_exchange(&sql->listener.started, true) ||
        hf_cancel_new(&sql->listener.stop) != HF_OK)
        return;
    if (hfi_thread_start(&sql->listener.thread, "listener", run_listener, sql) != HF_OK) {
        hf_cancel_free(sql->listener.stop);
        sql->listener.stop = NULL;
    }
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
}

int64_t hfi_sql_poll_ms(struct hfi_sql *sql, struct hfi_sql_waiter *waiter, int64_t ahead)
{
    if (sql->listener.listening)
        return sql->dialect->listening_retry_ms;
    start_listener(sql);
    hfi_time now = hfi_now();
    if (waiter->arrival.time == 0)
        waiter->arrival = (struct hfi_sql_arrival){now, ahead};
    return hfi_jitter(hfi_sql_pause_ms(waiter->arrival, now, ahead));
}
