#include "lock/lock.h"

#include "base/process.h"
#include "base/text.h"
#include "lock/claim.h"
#include "lock/cohort.h"
#include "lock/loss.h"
#include "lock/notifier.h"

static hf_status complete_options(hf_lock_options *options, const hf_client *client)
{
    if (options->mode != HF_EXCLUSIVE && options->mode != HF_SHARED)
        return hfi_fail(HF_INVALID, "the mode is neither HF_EXCLUSIVE nor HF_SHARED");
    if (options->limit && options->mode != HF_SHARED)
        return hfi_fail(HF_INVALID, "a limit needs the mode HF_SHARED");
    if (options->max_hold_ms && options->max_hold_ms < HF_LEASE_MIN_MS)
        return hfi_fail(HF_INVALID, "the longest hold must be at least 500ms");
    if (options->label && *options->label && hfi_check_name("label", options->label) != HF_OK)
        return HF_INVALID;
    if (!options->label)
        options->label = client->program;
    if (!options->lease_ms)
        options->lease_ms = client->store->lease_ms;
    hf_status status = hfi_lease_check_length("lease", options->lease_ms);
    if (options->max_hold_ms)
        options->lease_ms = hfi_min(options->lease_ms, options->max_hold_ms);
    return status;
}

hf_status hfi_waiter_init(struct hfi_waiter *waiter, hf_client *client, int64_t wait_ms,
                          const hf_lock_options *options)
{
    *waiter = (struct hfi_waiter){.client = client, .options = HF_LOCK_OPTIONS_INIT};
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_copy_options(&waiter->options, options,
                                  offsetof(hf_lock_options, cancel) + sizeof(void *));
    if (status == HF_OK)
        status = complete_options(&waiter->options, client);
    if (status != HF_OK)
        return status;
    if (waiter->options.owner == HF_OWNER_THREAD && !(waiter->thread = hfi_thread_self()))
        return hfi_no_memory();
    waiter->alone = waiter->options.max_hold_ms != 0;
    waiter->parker.cancel = waiter->options.cancel;
    waiter->started = hfi_now();
    waiter->deadline = hfi_after(waiter->started, wait_ms);
    return HF_OK;
}

static hf_status reenter(struct hfi_waiter *waiter, struct hfi_hold *hold)
{
    hf_status status = hfi_hold_status(hold);
    if (status != HF_OK)
        return status;
    if (hold->claim.mode == HF_SHARED && waiter->options.mode == HF_EXCLUSIVE)
        return hfi_fail(HF_INVALID,
                        "cannot lock '%s' exclusively inside one's own shared hold; unlock first",
                        hold->claim.name);
    hold->depth++;
    waiter->result = hfi_hold_value(hold);
    return HF_OK;
}

static bool wants_the_same(const struct hfi_waiter *a, const struct hfi_waiter *b)
{
    return a->options.owner == b->options.owner && a->options.mode == b->options.mode &&
           a->options.limit == b->options.limit;
}

/* Another thread that has already sent the same claim for the same owner key, or NULL. */
static struct hfi_waiter *asking_for_owner(const struct hfi_waiter *waiter)
{
    struct hfi_waiter *other = hfi_has_owner_key(waiter) ? waiter->entry->keyed : NULL;
    while (other && !(other->asking && wants_the_same(other, waiter)))
        other = other->keyed_next;
    return other;
}

/* Waits a while on that thread's claim, since a second one would take a second seat of a semaphore,
 * or find the lock busy with its owner's own hold. HF_OK means "look again". */
static hf_status follow(struct hfi_waiter *waiter, struct hfi_waiter *leader)
{
    hfi_time now = hfi_now();
    bool busy = now < leader->asking->busy_until;
    hfi_time limit = hfi_claim_limit(waiter, waiter->deadline);
    waiter->waited |= busy && waiter->deadline > waiter->started;
    if (busy && now >= waiter->deadline)
        return HF_BUSY;
    if (now >= limit)
        return hfi_fail(HF_UNAVAILABLE, "%s: timed out", waiter->client->url->shown);
    leader->followed = true;
    hfi_park(&waiter->parker, &waiter->client->mutex,
             now < waiter->deadline ? hfi_min(waiter->deadline, limit) : limit);
    return HF_OK;
}

/* A claim that finds the lock busy answers for the threads that had only a try left when it was
 * sent. Sending theirs one after another could use up their timeout. */
static hf_status lead(struct hfi_waiter *waiter)
{
    hfi_time sent = hfi_now();
    hf_status status = hfi_claim(waiter);
    if (status == HF_BUSY)
        for (struct hfi_waiter *other = waiter->entry->keyed; other; other = other->keyed_next)
            other->found_busy |= other->deadline <= sent && wants_the_same(other, waiter);
    return status;
}

/* Takes the name for an owner that did not hold it when the call began. */
static hf_status take(struct hfi_waiter *waiter)
{
    if (waiter->options.mode == HF_EXCLUSIVE && waiter->deadline > waiter->started) {
        hfi_cohort_wait(waiter);
        if (waiter->result.private_serial)
            return HF_OK;
    }
    for (;;) {
        struct hfi_hold *own = hfi_hold_of_owner(waiter);
        if (own)
            return reenter(waiter, own);
        if (hfi_cancelled(waiter->options.cancel))
            return HF_CANCELLED;
        /* Out of time with no proof of "busy", one try tells a busy store from a dead one. */
        if (waiter->found_busy ||
            (hfi_now() >= waiter->deadline && hfi_cohort_proves_busy(waiter->entry)))
            return HF_BUSY;
        struct hfi_waiter *leader = asking_for_owner(waiter);
        hf_status status = leader ? follow(waiter, leader) : lead(waiter);
        if (leader && status == HF_OK)
            continue;
        if (status != HF_LOST)
            return status;
        if (hfi_now() >= hfi_claim_limit(waiter, waiter->deadline) && !hfi_hold_of_owner(waiter))
            return hfi_fail(HF_UNAVAILABLE, "%s: the store keeps dropping the claim",
                            waiter->client->url->shown);
    }
}

/* take(), with the waiter known to the notifier and to the other threads that use its owner key. */
static hf_status register_and_take(struct hfi_waiter *waiter)
{
    hf_status status = waiter->options.on_lost ? hfi_notifier_reserve(waiter->client) : HF_OK;
    if (status != HF_OK)
        return status;
    bool keyed = hfi_has_owner_key(waiter);
    if (keyed)
        DL_APPEND2(waiter->entry->keyed, waiter, keyed_prev, keyed_next);
    status = take(waiter);
    if (keyed)
        DL_DELETE2(waiter->entry->keyed, waiter, keyed_prev, keyed_next);
    if (waiter->options.on_lost)
        hfi_notifier_unreserve(waiter->client);
    return status;
}

hf_status hfi_lock(struct hfi_waiter *waiter, const char *name, hf_hold *hold)
{
    hf_client *client = waiter->client;
    waiter->result = (hf_hold){0};
    waiter->waited = waiter->found_busy = false;

    hf_status status;
    pthread_mutex_lock(&client->mutex);
    waiter->entry = hfi_entry_get(client, name);
    if (waiter->entry) {
        struct hfi_hold *own = hfi_hold_of_owner(waiter);
        status = own ? reenter(waiter, own) : register_and_take(waiter);
        client->waits += waiter->waited;
        hfi_cohort_advance(waiter->entry);
        hfi_entry_put(client, waiter->entry);
    } else {
        status = hfi_no_memory();
    }
    pthread_mutex_unlock(&client->mutex);

    *hold = waiter->result;
    if (status == HF_BUSY)
        return hfi_fail(status, "the lock '%s' is busy", name);
    if (status == HF_CANCELLED)
        return hfi_fail(status, "the wait for '%s' was cancelled", name);
    return status;
}

hf_status hf_lock(hf_client *client, const char *name, int64_t wait_ms,
                  const hf_lock_options *options, hf_hold *hold)
{
    if (!hold)
        return hfi_fail(HF_INVALID, "hf_lock: the place for the hold is NULL");
    *hold = (hf_hold){0};
    struct hfi_waiter waiter;
    hf_status status = hfi_waiter_init(&waiter, client, wait_ms, options);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    return status == HF_OK ? hfi_lock(&waiter, name, hold) : status;
}
