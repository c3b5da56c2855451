#include "lock/watchdog.h"

#include "base/process.h"
#include "lock/loss.h"
#include "lock/release.h"

enum { BATCH_MAX = 256, ORPHAN_PAUSE_MS = 100, AFTER_RECONNECT_MS = 20, TIDY_PAUSE_MS = 250 };

enum { LEAST_PATIENCE_MS = 1000 };

/* While a request hangs on one silent connection, nothing else is renewed, and a hold granted
 * meanwhile may start with 4 s whatever its lease. So a request gets a second, not a whole
 * timeout=, unless recent ones show that the store is slow. Half of that time may go on a new
 * connection, to see where the store's address leads. */
static struct hfi_call watchdog_call(hf_client *client)
{
    int64_t ms = hfi_max(LEAST_PATIENCE_MS, 3 * client->slowest_request_ms);
    ms = hfi_max(ms, 4 * client->store->connect_ms);
    return (struct hfi_call){.deadline =
                                 hfi_after(hfi_now(), hfi_min(ms, client->store->timeout_ms)),
                             .cancel = client->closing,
                             .urgent = true};
}

static void note_request(hf_client *client, hfi_time sent)
{
    client->slowest_request_ms =
        hfi_max((hfi_now() - sent) / HFI_MS, client->slowest_request_ms * 3 / 4);
}

void hfi_watchdog_plan(struct hfi_hold *hold)
{
    hf_client *client = hold->client;
    if (hold->serial && !hold->lost)
        hfi_schedule_set(&client->watchdog, &hold->chore,
                         hfi_min(hold->lease.renew_at, hold->lease.deadline));
    else if (hold->serial && hold->on_store && client->store->ops->claims_never_expire)
        /* Heartbeats would keep it for ever. Its holder has until the lease's end to stop. */
        hfi_schedule_set(&client->watchdog, &hold->chore, hold->lease.expiry);
    else
        hfi_schedule_remove(&client->watchdog, &hold->chore);
}

static void apply_renewal(struct hfi_hold *hold, const struct hfi_renewal *renewal, hfi_time sent)
{
    if (renewal->result == HFI_RENEWAL_GONE) {
        hfi_lose(hold, "the store no longer has it");
    } else if (renewal->result == HFI_RENEWAL_REVOKED) {
        hfi_lose(hold, "it was broken on the store");
    } else if (renewal->result != HFI_RENEWAL_EXTENDED) {
        hfi_lease_retry(&hold->lease, hfi_now());
    } else {
        /* The timer moves before the old deadline is checked: had it fired, the check fails too. */
        struct hfi_lease extended = hold->lease;
        hfi_lease_extend(&extended, sent, renewal->lease_ms);
        if (hold->lost_fd >= 0)
            hfi_timer_set(hold->lost_fd, extended.deadline);
        if (hfi_still_held(hold, hfi_now())) {
            hold->lease = extended;
            hold->client->renewals++;
        }
    }
}

/* Renews holds, unlocking the mutex meanwhile, and drops a reference to each. */
static hf_status renew(hf_client *client, struct hfi_hold **holds, size_t count,
                       const struct hfi_call *call)
{
    struct hfi_renewal renewals[BATCH_MAX];
    hfi_time sent = hfi_now();
    for (size_t i = 0; i < count; i++)
        renewals[i] = (struct hfi_renewal){.claim = &holds[i]->claim,
                                           .lease_ms = hfi_lease_wanted_ms(&holds[i]->lease, sent)};
    pthread_mutex_unlock(&client->mutex);
    hf_status status;
    bool resent = false;
    do
        status = client->store->ops->renew(client->store, renewals, count, call);
    while (hfi_client_resend(client, status, &resent, call));
    status = hfi_client_finish(client, status);
    pthread_mutex_lock(&client->mutex);

    for (size_t i = 0; i < count; i++) {
        if (holds[i]->serial && !holds[i]->lost)
            apply_renewal(holds[i], &renewals[i], sent);
        hfi_watchdog_plan(holds[i]);
        hfi_hold_unref(holds[i]);
    }
    return status;
}

/* Does a chore that needs no request. False if the hold needs renewing instead. */
static bool settle_locally(struct hfi_hold *hold, hfi_time now)
{
    if (hold->lost) {
        hfi_watchdog_adopt(hold);
    } else if (hfi_still_held(hold, now)) {
        if (!hfi_thread_exited(hold->thread))
            return false;
        hold->lease.renew_at = HFI_NEVER;
    }
    hfi_watchdog_plan(hold);
    return true;
}

/* A hold that is nearly due joins a batch that is leaving anyway. */
static bool joins_batch(const struct hfi_hold *hold, hfi_time now)
{
    return !hold->lost && hold->lease.renew_at <= hfi_after(now, hold->lease.length_ms / 30) &&
           !hfi_thread_exited(hold->thread);
}

static void do_due_chores(hf_client *client)
{
    struct hfi_hold *batch[BATCH_MAX];
    size_t count = 0;
    struct hfi_call call = watchdog_call(client);
    hfi_time now = hfi_now();
    for (struct hfi_task *task; (task = hfi_schedule_first(&client->watchdog));) {
        struct hfi_hold *hold = HFI_TASK_OWNER(task, struct hfi_hold, chore);
        bool due = task->due <= now || (count > 0 && joins_batch(hold, now));
        if (due && settle_locally(hold, now))
            continue;
        /* The first hold left out sets a limit too, or a hung request could outlast its lease. */
        if (!hold->lost && hold->lease.renew_at != HFI_NEVER)
            call.deadline = hfi_min(call.deadline, hfi_lease_patience(&hold->lease, now));
        if (!due || count == BATCH_MAX)
            break;
        hfi_schedule_remove(&client->watchdog, task);
        hold->refs++;
        batch[count++] = hold;
    }
    if (count == 0)
        return;
    hf_status status = renew(client, batch, count, &call);
    note_request(client, now);
    if (status != HF_OK && status != HF_CANCELLED)
        hfi_log(client->store, HF_LOG_WARNING, "cannot renew: %s", hf_last_error());
}

static void add_orphan(struct hfi_hold *hold)
{
    DL_APPEND2(hold->client->orphans, hold, orphan_prev, orphan_next);
}

void hfi_watchdog_adopt(struct hfi_hold *hold)
{
    hf_client *client = hold->client;
    hold->on_store = false; /* nobody else is to release it */
    hold->give_up_at = client->store->ops->claims_never_expire
                           ? HFI_NEVER
                           : hfi_after(hfi_now(), hold->lease.length_ms);
    hold->refs++;
    add_orphan(hold);
    hfi_schedule_wake(&client->watchdog, 0);
}

struct hfi_hold *hfi_watchdog_next_orphan(hf_client *client)
{
    struct hfi_hold *hold = client->orphans;
    if (hold)
        DL_DELETE2(client->orphans, hold, orphan_prev, orphan_next);
    return hold;
}

/* For work that should be over by the next chore, but needs a little time even if that is near. */
static struct hfi_call spare_time_call(hf_client *client, hfi_time now, hfi_time next_chore)
{
    struct hfi_call call = watchdog_call(client);
    call.deadline = hfi_min(call.deadline, hfi_max(next_chore, hfi_after(now, 50)));
    return call;
}

/* Tries one orphan, in the time before the next chore. False if the store is still failing. */
static bool release_orphan(hf_client *client, hfi_time now, hfi_time next_chore)
{
    struct hfi_hold *hold = hfi_watchdog_next_orphan(client);
    struct hfi_call call = spare_time_call(client, now, next_chore);
    /* A hold granted meanwhile must not wait long for its first renewal. */
    call.deadline = hfi_min(call.deadline, hfi_after(now, hold->lease.length_ms / 3));
    hf_status status = now < hold->give_up_at ? hfi_release_claim(hold, &call) : HF_OK;
    note_request(client, now);
    bool again = status == HF_UNAVAILABLE || status == HF_NO_MEMORY || status == HF_CANCELLED;
    /* A claim that lasts as long as its session would block the lock after access is restored. */
    again |= status == HF_DENIED && client->store->ops->claims_never_expire;
    if (again)
        add_orphan(hold);
    else
        hfi_hold_unref(hold);
    return !again;
}

static void plan_tidying(hf_client *client)
{
    if (!client->tidy_at)
        client->tidy_at = hfi_after(hfi_now(), TIDY_PAUSE_MS);
    hfi_schedule_wake(&client->watchdog, client->tidy_at);
}

static void tidy(hf_client *client, hfi_time now, hfi_time next_chore)
{
    struct hfi_call call = spare_time_call(client, now, next_chore);
    client->tidy_at = 0;
    pthread_mutex_unlock(&client->mutex);
    bool again = client->store->ops->tidy(client->store, &call);
    pthread_mutex_lock(&client->mutex);
    if (again)
        plan_tidying(client);
}

static void *run(void *arg)
{
    hf_client *client = arg;
    hfi_time orphans_at = 0;
    pthread_mutex_lock(&client->mutex);
    while (!client->watchdog.stopping) {
        struct hfi_task *first = hfi_schedule_first(&client->watchdog);
        hfi_time next_chore = first ? first->due : HFI_NEVER;
        hfi_time tidy_at = client->tidy_at ? client->tidy_at : HFI_NEVER;
        hfi_time now = hfi_now();
        if (next_chore <= now)
            do_due_chores(client);
        else if (tidy_at <= now)
            tidy(client, now, next_chore);
        else if (!client->orphans || orphans_at > now)
            hfi_schedule_sleep(&client->watchdog, &client->mutex,
                               hfi_min(tidy_at, client->orphans ? orphans_at : HFI_NEVER));
        else if (!release_orphan(client, now, next_chore))
            orphans_at = hfi_after(hfi_now(), ORPHAN_PAUSE_MS);
    }
    pthread_mutex_unlock(&client->mutex);
    return NULL;
}

hf_status hfi_watchdog_prepare(hf_client *client)
{
    return hfi_schedule_prepare(&client->watchdog, client->hold_count + 1, "watchdog", run, client);
}

void hfi_watchdog_stop(hf_client *client)
{
    pthread_mutex_lock(&client->mutex);
    client->watchdog.stopping = true; /* first, or it would retry what the cancel ends */
    pthread_mutex_unlock(&client->mutex);
    hf_cancel_fire(client->closing);
    hfi_schedule_stop(&client->watchdog, &client->mutex);
}

void hfi_on_reconnected(struct hfi_store *store)
{
    hf_client *client = store->client;
    pthread_mutex_lock(&client->mutex);
    /* Not at once: a server that accepts connections and drops them would get a busy loop. */
    hfi_time soon = hfi_after(hfi_now(), AFTER_RECONNECT_MS);
    for (struct hfi_hold *hold = client->holds; hold; hold = hold->hh.next) {
        if (hold->lease.renew_at != HFI_NEVER && hold->lease.renew_at > soon) {
            hold->lease.renew_at = soon;
            hfi_watchdog_plan(hold);
        }
    }
    pthread_mutex_unlock(&client->mutex);
}

void hfi_on_tidy_soon(struct hfi_store *store)
{
    hf_client *client = store->client;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    pthread_mutex_lock(&client->mutex);
    if (!client->watchdog.stopping && hfi_watchdog_prepare(client) == HF_OK)
        plan_tidying(client);
    pthread_mutex_unlock(&client->mutex);
    hfi_set_error("%s", message);
}

hf_status hf_renew(hf_hold hold)
{
    struct hfi_hold *found;
    hf_status status = hfi_hold_enter(hold, &found);
    if (status != HF_OK)
        return status;
    hf_client *client = found->client;
    status = hfi_hold_status(found);
    if (status == HF_OK && found->lease.renew_at != HFI_NEVER) {
        struct hfi_call call = hfi_store_own_call(client->store, NULL);
        call.deadline = hfi_min(call.deadline, found->lease.deadline);
        found->refs++;
        status = renew(client, &found, 1, &call);
    }
    pthread_mutex_unlock(&client->mutex);
    hf_status held = hf_check(hold);
    return held == HF_OK ? status : held;
}
