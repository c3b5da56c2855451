#include "lock/claim.h"

#include <string.h>

#include "base/process.h"
#include "lock/cohort.h"
#include "lock/release.h"
#include "lock/watchdog.h"

/* A waiter's resend is both its renewal and the net under a missed wake-up. */
enum { RESEND_MS = 1000, LONGEST_PAUSE_MS = 250 };

/* A hold granted by message has only what is left of its waiting lease. One that lasts this long is
 * renewed to its full length; a shorter one saves the request. */
enum { FIRST_RENEWAL_MS = 100 };

struct attempt {
    struct hfi_waiter *waiter;
    struct hfi_hold *hold;
    struct hfi_ask ask;
    struct hfi_answer answer; /* the latest that the store acknowledged */
    unsigned failures;        /* in a row */
};

hfi_time hfi_claim_limit(const struct hfi_waiter *waiter, hfi_time sent)
{
    hfi_time one_timeout = hfi_after(waiter->started, waiter->client->store->timeout_ms);
    if (waiter->deadline == waiter->started)
        return one_timeout;
    /* Cutting a request off at a 1 ms deadline would report a healthy store as down. */
    hfi_time limit = hfi_max(waiter->deadline, hfi_after(sent, HFI_MOMENT_MS));
    return waiter->client->store->reached ? limit : hfi_min(limit, one_timeout);
}

static hf_status send_claim(struct attempt *attempt)
{
    struct hfi_waiter *waiter = attempt->waiter;
    struct hfi_hold *hold = attempt->hold;
    hf_client *client = waiter->client;
    struct hfi_answer answer = {.tokens = 1, .since = hfi_now()};
    struct hfi_call call = {.deadline = hfi_min(hfi_after(answer.since, client->store->timeout_ms),
                                                hfi_claim_limit(waiter, answer.since)),
                            .cancel = waiter->options.cancel};
    waiter->woken = false;

    pthread_mutex_unlock(&client->mutex);
    hf_status status;
    bool sent = false;
    bool resent = false;
    do {
        answer.unsent = false;
        status =
            client->store->ops->claim(client->store, &hold->claim, &attempt->ask, &answer, &call);
        sent |= !answer.unsent;
    } while (hfi_client_resend(client, status, &resent, &call));
    if (status == HF_OK && (answer.token <= 0 || answer.token > INT64_MAX - answer.tokens))
        status = hfi_fail(HF_INVALID, "the store granted a token that is out of range");
    status = hfi_client_finish(client, status);
    pthread_mutex_lock(&client->mutex);

    bool refused = status == HF_DENIED || status == HF_INVALID || status == HF_UNSUPPORTED;
    bool queued = status == HF_BUSY && attempt->ask.queue;
    hold->busy_until = queued ? hfi_after(hfi_now(), RESEND_MS + HFI_MOMENT_MS) : 0;
    if (status == HF_BUSY)
        hold->on_store = queued;
    else if (sent && (!refused || resent || client->store->ops->claims_never_expire))
        hold->on_store = true;
    if (status == HF_OK || status == HF_BUSY) {
        attempt->answer = answer;
        attempt->failures = 0;
        hold->claim.token = answer.token;
    }
    if (waiter->followed)
        hfi_wake_same_owner(waiter);
    return status;
}

/* Starts the lease from the latest answer. False if it has already run out. */
static bool start_lease(struct attempt *attempt, hfi_time granted_at)
{
    const struct hfi_answer *answer = &attempt->answer;
    int64_t max_hold_ms = attempt->waiter->options.max_hold_ms;
    bool cut_short = answer->cut_short || attempt->waiter->client->store->ops->sets_the_lease;
    hfi_lease_start(&attempt->hold->lease, cut_short ? answer->lease_ms : attempt->ask.lease_ms,
                    max_hold_ms ? hfi_after(granted_at, max_hold_ms) : HFI_NEVER, answer->since,
                    answer->lease_ms);
    return hfi_now() < attempt->hold->lease.deadline;
}

/* A message counts only if it names the token of the latest answer: an older one may be about a
 * claim that has since expired and queued again. It proves the grant, but moves no deadline. */
static bool granted_by_message(struct attempt *attempt)
{
    const struct hfi_answer *answer = &attempt->answer;
    hfi_time now = hfi_now();
    if (answer->token == 0 || attempt->waiter->heard_token != answer->token ||
        now >= hfi_after(answer->since, answer->lease_ms / 2) || !start_lease(attempt, now))
        return false;
    struct hfi_lease *lease = &attempt->hold->lease;
    if (lease->renew_at != HFI_NEVER && answer->lease_ms < lease->length_ms)
        lease->renew_at = hfi_min(lease->renew_at, hfi_after(now, FIRST_RENEWAL_MS));
    return true;
}

static hfi_time next_send(struct attempt *attempt, hf_status status)
{
    hfi_time now = hfi_now();
    if (status == HF_BUSY) {
        int64_t ms = hfi_min(RESEND_MS, attempt->ask.wait_lease_ms / 3);
        int64_t retry_ms = attempt->answer.retry_ms;
        return hfi_after(now, retry_ms > 0 ? hfi_min(ms, retry_ms) : ms);
    }
    int64_t ms = hfi_min(INT64_C(8) << hfi_min(attempt->failures++, 8), LONGEST_PAUSE_MS);
    return hfi_after(now, ms / 2 + (int64_t)(hfi_random() % (uint64_t)(ms / 2)));
}

static hf_status wait_for_grant(struct attempt *attempt)
{
    struct hfi_waiter *waiter = attempt->waiter;
    for (;;) {
        hfi_time sent = hfi_now(); /* the answer's own time may lie well before the grant */
        hf_status status = send_claim(attempt);
        if (status == HF_OK && start_lease(attempt, sent))
            return HF_OK;
        if (status == HF_OK)
            status = hfi_fail(HF_UNAVAILABLE, "%s: the grant took longer to arrive than its lease",
                              waiter->client->url->shown);
        bool may_pass =
            status == HF_BUSY || (status == HF_UNAVAILABLE && waiter->client->store->reached);
        if (!may_pass || !attempt->ask.queue)
            return status;

        waiter->waited |= status == HF_BUSY;
        hfi_time resend = next_send(attempt, status);
        for (;;) {
            if (granted_by_message(attempt))
                return HF_OK;
            if (hfi_cancelled(waiter->options.cancel))
                return HF_CANCELLED;
            if (hfi_hold_of_owner(waiter)) /* through another thread with the same key */
                return HF_LOST;
            hfi_time now = hfi_now();
            if (now >= waiter->deadline)
                return status;
            if (now >= resend || (waiter->woken && status == HF_BUSY))
                break;
            hfi_park(&waiter->parker, &waiter->client->mutex, hfi_min(resend, waiter->deadline));
        }
    }
}

hf_status hfi_claim(struct hfi_waiter *waiter)
{
    hf_client *client = waiter->client;
    hf_status status = hfi_watchdog_prepare(client);
    if (status != HF_OK)
        return status;
    struct hfi_hold *hold = hfi_hold_new(waiter);
    if (!hold)
        return hfi_no_memory();
    int64_t lease_ms = hold->lease.length_ms = waiter->options.lease_ms;
    struct attempt attempt = {.waiter = waiter,
                              .hold = hold,
                              .ask = {.queue = hfi_now() < waiter->deadline,
                                      .tokens = hfi_cohort_lead(hold, waiter),
                                      .lease_ms = lease_ms,
                                      .wait_lease_ms = hfi_min(lease_ms, HFI_WAIT_LEASE_MS)}};
    waiter->asking = hold;
    waiter->heard_token = 0;
    DL_APPEND(client->askers, waiter);
    status = wait_for_grant(&attempt);
    DL_DELETE(client->askers, waiter);
    hold->busy_until = 0;

    /* An owner has one hold of a name, and another thread with its key may have got that. */
    if ((status == HF_OK || status == HF_BUSY) && hfi_hold_of_owner(waiter))
        status = HF_LOST;
    if (status == HF_OK)
        status = hfi_hold_own(hold, waiter, hold->claim.token);
    if (status == HF_OK) {
        hfi_cohort_begin(hold, attempt.answer.tokens);
        hfi_watchdog_plan(hold);
    } else {
        waiter->store_failing = hfi_withdraw(hold, status);
    }
    waiter->asking = NULL;
    if (waiter->followed)
        hfi_wake_same_owner(waiter);
    return status;
}

static void wake(struct hfi_waiter *waiter)
{
    waiter->woken = true;
    hfi_unpark(&waiter->parker);
}

void hfi_on_wake(struct hfi_store *store, const char *claim_id, int64_t token)
{
    pthread_mutex_lock(&store->client->mutex);
    struct hfi_waiter *waiter = store->client->askers;
    while (waiter && strcmp(waiter->asking->claim.id, claim_id) != 0)
        waiter = waiter->next;
    if (waiter) {
        waiter->heard_token = token;
        wake(waiter);
    }
    pthread_mutex_unlock(&store->client->mutex);
}

void hfi_on_wake_name(struct hfi_store *store, const char *name)
{
    pthread_mutex_lock(&store->client->mutex);
    for (struct hfi_waiter *waiter = store->client->askers; waiter; waiter = waiter->next)
        if (!name || strcmp(waiter->entry->name, name) == 0)
            wake(waiter);
    pthread_mutex_unlock(&store->client->mutex);
}
