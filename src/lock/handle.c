/* A handle is hf1.ID.TOKEN.MODE.LIMIT.LEASE_MS.NAME, with the mode x or s and the name escaped.
 * TOKEN is the one that the store knows the claim by. If the hold came later in a cohort, "-N"
 * follows, and its own token is N higher. A task's has the mode t, and its number for LIMIT. */
#include <holdfast/handle.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "lock/admin.h"
#include "lock/amend.h"
#include "lock/cohort.h"
#include "lock/hold.h"
#include "lock/lock.h"
#include "lock/unlock.h"
#include "lock/waiter.h"
#include "lock/watchdog.h"

enum { FORMAT, ID, TOKEN, MODE, LIMIT, LEASE, NAME, FIELD_COUNT };

struct handle {
    struct hfi_claim claim;
    struct hfi_delivery delivery;
    int64_t token; /* the hold's own */
    int64_t lease_ms;
    char text[HF_HANDLE_SIZE];
};

static bool parse_tokens(struct handle *handle, char *text)
{
    int64_t first;
    int64_t later = 0;
    if (!hfi_parse_int(strsep(&text, "-"), &first) || first <= 0 ||
        (text && (!hfi_parse_int(text, &later) || later <= 0 || later > INT64_MAX - first)))
        return false;
    handle->claim.token = first;
    handle->token = first + later;
    return true;
}

static bool parse_fields(struct handle *handle, char **fields)
{
    struct hfi_claim *claim = &handle->claim;
    bool shared = strcmp(fields[MODE], "s") == 0;
    bool is_task = strcmp(fields[MODE], "t") == 0;
    int64_t limit;
    if (strlen(fields[ID]) != HFI_CLAIM_ID_LENGTH ||
        strspn(fields[ID], "0123456789abcdef") != HFI_CLAIM_ID_LENGTH ||
        !parse_tokens(handle, fields[TOKEN]) ||
        (!shared && !is_task && strcmp(fields[MODE], "x") != 0) ||
        !hfi_parse_int(fields[LIMIT], &limit) ||
        (is_task ? limit <= 0 : limit < 0 || limit > UINT32_MAX) ||
        !hfi_parse_int(fields[LEASE], &handle->lease_ms) || !hfi_percent_decode(fields[NAME]) ||
        hfi_check_name("name", fields[NAME]) != HF_OK)
        return false;
    memcpy(claim->id, fields[ID], sizeof claim->id);
    claim->name = fields[NAME];
    claim->mode = shared ? HF_SHARED : HF_EXCLUSIVE;
    claim->limit = is_task ? 0 : (uint32_t)limit;
    handle->delivery = (struct hfi_delivery){.number = limit, .outcome = HFI_TASK_ABANDONED};
    claim->delivery = is_task ? &handle->delivery : NULL;
    return true;
}

static hf_status parse(struct handle *handle, const char *text)
{
    *handle = (struct handle){.claim = {.host = "", .label = ""}};
    /* A handle often comes back from a file, with the line's end. */
    text = text ? text + strspn(text, " \t\r\n") : "";
    size_t length = strcspn(text, " \t\r\n");
    bool one_word = !text[length + strspn(text + length, " \t\r\n")];

    char *fields[FIELD_COUNT] = {0};
    char *rest = handle->text;
    if (one_word && length < sizeof handle->text) {
        memcpy(rest, text, length);
        for (size_t i = 0; i < FIELD_COUNT; i++)
            fields[i] = strsep(&rest, ".");
    }
    if (!fields[NAME] || rest || strcmp(fields[FORMAT], "hf1") != 0 ||
        !parse_fields(handle, fields)) {
        /* It may be a URL, so stop before any password. */
        int shown = (int)hfi_min((int64_t)strcspn(text, ":"), 40);
        return hfi_fail(HF_INVALID, "'%.*s%s' is not a lock's handle", shown, text,
                        text[shown] ? "..." : "");
    }
    return HF_OK;
}

static hf_status begin(struct handle *handle, const hf_client *client, const char *text)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = parse(handle, text);
    return status == HF_OK && handle->claim.delivery ? hfi_client_check_tasks(client) : status;
}

static hf_status finish(hf_client *client, const struct handle *handle, hf_status status)
{
    status = hfi_client_finish(client, status);
    if (status == HF_LOST)
        return hfi_fail(status, "this handle no longer holds '%s' on %s", handle->claim.name,
                        client->url->shown);
    return status;
}

static hf_status check_detachable(const hf_client *client)
{
    if (client->store->ops->claims_end_with_process)
        return hfi_fail(HF_UNSUPPORTED,
                        "%s: a lock on this store ends with the session of the process that took "
                        "it, so it cannot be left to another",
                        client->url->shown);
    return HF_OK;
}

/* Nothing renews a detached lock, so its owner must not be left to believe in a longer lease. */
static hf_status check_whole_lease(const hf_client *client, int64_t asked_ms, int64_t granted_ms)
{
    if (granted_ms < asked_ms)
        return hfi_fail(HF_UNSUPPORTED, "%s: this hold's lease can be %" PRId64 "ms at most",
                        client->url->shown, granted_ms);
    return HF_OK;
}

hf_status hf_handle_of(hf_hold hold, char handle[HF_HANDLE_SIZE])
{
    if (!handle)
        return hfi_fail(HF_INVALID, "hf_handle_of: the place for the handle is NULL");
    struct hfi_hold *found;
    hf_status status = hfi_hold_find(hold, &found);
    if (status != HF_OK)
        return status;
    const struct hfi_claim *claim = &found->claim->stored;
    hfi_cohort_end(found->claim); /* or the handle would reach the next thread's hold too */
    char later[24] = "";
    if (found->token > claim->token)
        snprintf(later, sizeof later, "-%" PRId64, found->token - claim->token);
    const char *mode = claim->delivery ? "t" : hfi_claim_is_shared(found->claim) ? "s" : "x";
    uint32_t limit = claim->mode == HF_SHARED ? claim->limit : found->claim->downgraded_limit;
    int length = snprintf(
        handle, HF_HANDLE_SIZE, "hf1.%s.%" PRId64 "%s.%s.%" PRId64 ".%" PRId64 ".", claim->id,
        claim->token, later, mode, claim->delivery ? claim->delivery->number : limit,
        found->claim->lease.length_ms);
    hfi_percent_encode(handle + length, claim->name);
    pthread_mutex_unlock(&hold.private_client->mutex);
    return HF_OK;
}

/* Drops a hold from the client and leaves its claim on the store. */
static void forget(hf_hold hold)
{
    struct hfi_hold *found;
    if (hfi_hold_find(hold, &found) != HF_OK)
        return;
    hfi_hold_end(found, hfi_now());
    hfi_queue_unblock(found->claim);
    hfi_claim_enter(found->claim, HFI_CLAIM_GONE);
    hfi_hold_unref(found);
    pthread_mutex_unlock(&hold.private_client->mutex);
}

/* A hold that was granted after a wait may have only its waiting lease. Renewing it is the last
 * request of that wait, and ends as the others do. */
static hf_status renew_in_time(hf_hold hold, const struct hfi_lock_call *wait)
{
    struct hfi_call call = {.deadline = hfi_max(wait->deadline, hfi_after(hfi_now(), HFI_GRACE_MS)),
                            .cancel = wait->options.cancel,
                            .shutdown = wait->client->shutdown};
    return hfi_renew_now(hold, call);
}

hf_status hf_lock_detached(hf_client *client, const char *name, int64_t wait_ms,
                           const hf_lock_options *options, char handle[HF_HANDLE_SIZE],
                           int64_t *token)
{
    if (!handle)
        return hfi_fail(HF_INVALID, "hf_lock_detached: the place for the handle is NULL");
    *handle = '\0';
    struct hfi_lock_call call;
    hf_status status = hfi_lock_call_init(&call, client, wait_ms, options);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = check_detachable(client);
    if (status == HF_OK && (call.options.on_lost || call.options.max_hold_ms))
        status = hfi_fail(HF_INVALID, "a detached lock can have neither on_lost nor max_hold_ms");
    if (status != HF_OK)
        return status;

    call.options.owner = HF_OWNER_UNIQUE;
    call.alone = true;
    hf_hold hold = {0};
    status = hfi_lock(&call, name, &hold);
    if (status == HF_OK)
        status = check_whole_lease(client, call.options.lease_ms, hf_lease_ms(hold));
    if (status == HF_OK && call.waited)
        status = renew_in_time(hold, &call);
    if (status != HF_OK) {
        hfi_give_back(&hold, 1, status == HF_UNAVAILABLE ? client : NULL);
        return status;
    }
    if (token)
        *token = hf_token(hold);
    status = hf_handle_of(hold, handle);
    forget(hold);
    return status;
}

hf_status hf_handle_parse(const char *handle, char name[HF_NAME_MAX + 1], int64_t *token)
{
    struct handle parsed;
    hf_status status = parse(&parsed, handle);
    if (status == HF_OK && name)
        memcpy(name, parsed.claim.name, strlen(parsed.claim.name) + 1);
    if (status == HF_OK && token)
        *token = parsed.token;
    return status;
}

static hf_status renew(hf_client *client, const struct handle *handle, struct hfi_renewal *renewal)
{
    struct hfi_call call = hfi_store_call(client->store);
    hf_status status = hfi_client_renew(client, renewal, 1, &call);
    if (status == HF_OK && renewal->result != HFI_RENEWAL_EXTENDED)
        status = renewal->result == HFI_RENEWAL_UNKNOWN ? HF_UNAVAILABLE : HF_LOST;
    return finish(client, handle, status);
}

struct search {
    const struct hfi_claim *claim;
    bool found;
};

static int find_claim(const hf_lock_info *lock, void *arg)
{
    struct search *search = arg;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next)
        if (claim->held && !claim->revoked && strcmp(claim->id, search->claim->id) == 0 &&
            (claim->token == search->claim->token || claim->token == 0))
            search->found = true;
    return 0;
}

hf_status hf_handle_check(hf_client *client, const char *handle)
{
    struct handle parsed;
    hf_status status = begin(&parsed, client, handle);
    if (status != HF_OK)
        return status;
    if (parsed.claim.delivery)
        return renew(client, &parsed, &(struct hfi_renewal){.claim = &parsed.claim, .lease_ms = 0});
    struct search search = {.claim = &parsed.claim};
    status = hfi_inspect_store(client, parsed.claim.name, find_claim, &search);
    if (status != HF_OK && status != HF_NOT_FOUND)
        return status;
    return finish(client, &parsed, search.found ? HF_OK : HF_LOST);
}

hf_status hf_handle_renew(hf_client *client, const char *handle, int64_t lease_ms)
{
    struct handle parsed;
    hf_status status = begin(&parsed, client, handle);
    if (status == HF_OK)
        status = check_detachable(client);
    if (status != HF_OK)
        return status;
    int64_t asked_ms = lease_ms ? lease_ms : parsed.lease_ms;
    struct hfi_renewal renewal = {.claim = &parsed.claim, .lease_ms = asked_ms};
    status = hfi_lease_check_length("lease", renewal.lease_ms);
    if (status == HF_OK)
        status = renew(client, &parsed, &renewal);
    return status == HF_OK ? check_whole_lease(client, asked_ms, renewal.lease_ms) : status;
}

hf_status hf_handle_set_label(hf_client *client, const char *handle, const char *label)
{
    struct handle parsed;
    hf_status status = begin(&parsed, client, handle);
    if (status == HF_OK)
        status = hfi_complete_label(client, &label);
    if (status != HF_OK)
        return status;
    status = hfi_amend(client, &parsed.claim, &(struct hfi_amendment){.label = label});
    return finish(client, &parsed, status);
}

hf_status hf_handle_release(hf_client *client, const char *handle)
{
    struct handle parsed;
    hf_status status = begin(&parsed, client, handle);
    if (status != HF_OK)
        return status;
    struct hfi_call call = hfi_store_call(client->store);
    if (parsed.claim.delivery)
        status = HFI_ASK_STORE(client, &call, tasks->release, &parsed.claim);
    else
        status = HFI_ASK_STORE(client, &call, release, &parsed.claim);
    return finish(client, &parsed, status);
}
