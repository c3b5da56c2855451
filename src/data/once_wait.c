/* Waiting until a period has succeeded.
 *
 * A waiter queues for the lock, and looks at the period when its turn comes. So after a success all
 * leave in quick succession, and after a failure the first in line does the work. Since other work
 * may be ahead of it in the queue, a second thread looks meanwhile. */
#include "base/process.h"
#include "data/history.h"
#include "data/once.h"
#include "lock/outage.h"
#include "lock/registry.h"

enum { LONGEST_PAUSE_MS = 250, LOOK_EVERY_MS = 1000, LONGEST_BACK_OFF = 20 };

struct wait {
    hf_client *client;
    struct hfi_call call; /* the whole wait */
    bool is_try;
};

static struct wait wait_of(hf_client *client, int64_t wait_ms, hf_cancel *cancel)
{
    struct hfi_call call = {
        .deadline = hfi_after(hfi_now(), wait_ms), .cancel = cancel, .shutdown = client->shutdown};
    return (struct wait){client, call, wait_ms <= 0};
}

typedef hf_status (*request_fn)(hf_client *client, void *arg, const struct hfi_call *call);

/* Repeats a request for as long as the wait, while the store is out. */
static hf_status persist(const struct wait *wait, request_fn request, void *arg)
{
    hfi_time failing_since = 0;
    for (unsigned attempt = 0; !hfi_call_cancelled(&wait->call); attempt++) {
        struct hfi_call call = wait->call;
        call.deadline = hfi_store_call(wait->client->store).deadline;
        if (!wait->is_try) {
            hfi_time last = hfi_max(wait->call.deadline, hfi_now());
            call.deadline = hfi_min(call.deadline, hfi_after(last, HFI_GRACE_MS));
        }
        hf_status status = request(wait->client, arg, &call);
        if (!hfi_is_outage(wait->client, status) || hfi_now() >= wait->call.deadline)
            return status;
        hfi_outage_note(wait->client, &failing_since, status);
        hfi_back_off(attempt + 3, LONGEST_PAUSE_MS, &wait->call);
    }
    return hfi_fail(HF_CANCELLED, "the wait was cancelled");
}

static hf_status ask_time(hf_client *client, void *unix_ms, const struct hfi_call *call)
{
    return hfi_client_finish(client, HFI_ASK_STORE(client, call, time, unix_ms));
}

hf_status hf_store_time_wait(hf_client *client, int64_t wait_ms, hf_cancel *cancel,
                             int64_t *unix_ms)
{
    if (!unix_ms)
        return hfi_fail(HF_INVALID, "hf_store_time_wait: the place for the time is NULL");
    hf_status status = hfi_client_check(client);
    if (status != HF_OK)
        return status;
    struct wait wait = wait_of(client, wait_ms, cancel);
    return persist(&wait, ask_time, unix_ms);
}

struct look {
    struct hfi_once once;
    bool locked; /* by the caller, so no other run is under way */
};

/* As hf_lock_once_wait(), with HF_OK for a period that is unused or whose run may be under way. */
static hf_status judge(hf_client *client, void *arg, const struct hfi_call *call)
{
    const struct look *look = arg;
    const struct hfi_once *once = &look->once;
    HFI_CLEANUP(hfi_used_periods_free) struct hfi_used_periods used;
    hf_status status = hfi_used_periods_read(client, once->name, &used, call);
    const char *writer = status == HF_OK ? hfi_used_periods_writer(&used, once->period) : NULL;
    if (!writer)
        return status;
    HFI_CLEANUP(hfi_history_free) struct hfi_history history;
    if ((status = hfi_history_of(client, once->name, &history, call)) != HF_OK)
        return status;

    const struct hfi_run *run = hfi_history_find(&history, writer);
    if (run && (run->retries || run->status == HF_RUN_SUCCEEDED))
        return hfi_once_already_used(once);
    /* A run that did not start may have given the period back between the two reads. */
    if (!look->locked &&
        (!run || run->status == HF_RUN_UNFINISHED || run->status == HF_RUN_NOT_STARTED))
        return HF_OK;
    if (!run && writer[0] == HFI_USED_BY_STARTING)
        return hfi_fail(HF_NOT_FOUND,
                        "a run of '%s' used up %s by starting, and the history does not say how it "
                        "ended",
                        once->name, once->period);
    if (!run)
        return hfi_fail(HF_CONFLICT, "'%s' has already run for %s, with no record of how it ended",
                        once->name, once->period);
    return hfi_fail(HF_NOT_FOUND,
                    "'%s' did not succeed for %s (%s, on %s), and that run used up the period by "
                    "starting",
                    once->name, once->period, hf_run_status_text(run->status), run->host);
}

static bool is_verdict(hf_status status)
{
    return status == HF_CONFLICT || status == HF_NOT_FOUND;
}

hf_status hf_once_succeeded(hf_client *client, const char *name, const char *period)
{
    struct look look = {.locked = true};
    hf_status status = hfi_once_init(&look.once, client, name, period, 0);
    if (status != HF_OK)
        return status;
    struct hfi_call call = hfi_store_call(client->store);
    status = judge(client, &look, &call);
    if (status == HF_OK)
        return hfi_fail(HF_NOT_FOUND, "'%s' has not succeeded for %s", name, period);
    return status == HF_CONFLICT ? HF_OK : status;
}

/* The thread that looks while the caller is in the queue. */
struct lookout {
    struct look *look;
    hf_cancel *callers; /* may be NULL */
    hf_cancel *stop;    /* ends both threads' waits */
    hf_status verdict;
    char message[HFI_MESSAGE_SIZE];
};

/* A waiter on a crowded server closes its connections, which a look would open again. */
static bool is_resting(hf_client *client, const char *name)
{
    pthread_mutex_lock(&client->mutex);
    const struct hfi_entry *entry = hfi_entry_find(client, name, false);
    bool resting = entry && entry->claiming && entry->claiming->wait.answer.rest_ms > 0;
    pthread_mutex_unlock(&client->mutex);
    return resting;
}

static void *look_out(void *arg)
{
    struct lookout *lookout = arg;
    const struct hfi_once *once = &lookout->look->once;
    struct hfi_call whole = {
        .deadline = HFI_NEVER, .cancel = lookout->callers, .shutdown = lookout->stop};
    while (!is_verdict(lookout->verdict) &&
           hfi_back_off(LONGEST_BACK_OFF, LOOK_EVERY_MS, &whole) == HF_OK) {
        struct hfi_call call = hfi_call_slice(&whole, once->client->store->timeout_ms);
        if (!is_resting(once->client, once->name))
            lookout->verdict = judge(once->client, lookout->look, &call);
    }
    hfi_save_error(lookout->message);
    hf_cancel_fire(lookout->stop);
    return NULL;
}

/* hf_lock(), unless a verdict comes first. */
static hf_status queue(const struct wait *wait, struct look *look, hf_lock_options options,
                       hf_hold *hold)
{
    if (wait->is_try)
        return hf_lock(wait->client, look->once.name, HF_TRY, &options, hold);
    struct lookout lookout = {.look = look, .callers = options.cancel};
    pthread_t thread;
    hf_status status = hf_cancel_new(&lookout.stop);
    if (status == HF_OK)
        status = hfi_thread_start(&thread, "hf-lookout", look_out, &lookout);
    if (status == HF_OK) {
        int64_t left_ms = hfi_max(wait->call.deadline - hfi_now(), 0) / HFI_MS + 1;
        options.cancel = lookout.stop;
        status = hf_lock(wait->client, look->once.name, left_ms, &options, hold);
        hf_cancel_fire(lookout.stop);
        pthread_join(thread, NULL);
    }
    hf_cancel_free(lookout.stop);
    if (status != HF_OK && is_verdict(lookout.verdict))
        return hfi_fail(lookout.verdict, "%s", lookout.message);
    return status;
}

/* When the wait is over: the period may have succeeded since the last look. */
static hf_status look_last(const struct wait *wait, struct look *look)
{
    hf_status status = persist(wait, judge, look);
    if (is_verdict(status))
        return status;
    return hfi_fail(HF_BUSY, "the lock '%s' is busy, and %s is not known to have succeeded",
                    look->once.name, look->once.period);
}

hf_status hf_lock_once_wait(hf_client *client, const char *name, const char *period,
                            int64_t wait_ms, const hf_lock_options *options, hf_hold *hold)
{
    if (!hold)
        return hfi_fail(HF_INVALID, "hf_lock_once_wait: the place for the hold is NULL");
    *hold = (hf_hold){0};
    hf_lock_options own = HF_LOCK_OPTIONS_INIT;
    struct look look = {0};
    hf_status status = hfi_copy_lock_options(&own, options);
    if (status == HF_OK && own.mode != HF_EXCLUSIVE)
        status = hfi_fail(HF_INVALID, "hf_lock_once_wait: the mode must be exclusive");
    if (status == HF_OK)
        status = hfi_once_init(&look.once, client, name, period, 0);
    if (status != HF_OK)
        return status;

    struct wait wait = wait_of(client, wait_ms, own.cancel);
    for (bool again = false;; again = true) {
        look.locked = false;
        if ((status = persist(&wait, judge, &look)) != HF_OK)
            return status;
        if (again && hfi_now() >= wait.call.deadline)
            return hfi_fail(HF_UNAVAILABLE, "the lock '%s' was lost before %s could be looked up",
                            name, period);
        status = queue(&wait, &look, own, hold);
        if (status != HF_OK)
            return status == HF_BUSY ? look_last(&wait, &look) : status;
        look.locked = true;
        status = persist(&wait, judge, &look);
        if ((status != HF_OK && !is_verdict(status)) || hf_remaining_ms(*hold) > 0)
            return status == HF_OK ? HF_OK : hfi_once_let_go(hold, status);
        /* The look outlasted the hold, so it may have seen another's run that is under way. */
        hfi_once_let_go(hold, HF_LOST);
    }
}
