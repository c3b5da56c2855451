/* Versioned records: their checks, messages and retry loop, which are the same on every store. */
#include "data/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "lock/outage.h"

enum { LONGEST_PAUSE_MS = 100 };

void hfi_record_key(char key[HF_NAME_MAX + 1], const char *kind, const char *name)
{
    if (snprintf(key, HF_NAME_MAX + 1, "holdfast/%s/%s", kind, name) > HF_NAME_MAX)
        snprintf(key, HF_NAME_MAX + 1, "holdfast/%s#%016" PRIx64, kind,
                 hfi_hash(0, name, strlen(name)));
}

static hf_status check(const hf_client *client, const char *key, int64_t fence)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK && fence < 0)
        return hfi_fail(HF_INVALID, "a fence is a positive token, or 0 for none");
    return status == HF_OK ? hfi_check_name("key", key) : status;
}

static hf_status refuse(const hf_client *client)
{
    return hfi_fail(HF_UNSUPPORTED,
                    "%s: this store has no records, which once-per, histories and latches need too",
                    client->url->shown);
}

static hf_status finish(hf_client *client, const struct hfi_record_write *write, hf_status status)
{
    const char *key = write->key;
    if (status == HF_NOT_FOUND)
        hfi_set_error("there is no record '%s'", key);
    else if (status == HF_FENCED)
        hfi_set_error("the record '%s' has seen a later token than %" PRId64, key, write->fence);
    else if (status == HF_CONFLICT && write->expected == HF_VERSION_ABSENT)
        hfi_set_error("the record '%s' already exists", key);
    else if (status == HF_CONFLICT)
        hfi_set_error("the record '%s' is not at version %" PRId64, key, write->expected);
    else if (status == HF_IN_DOUBT)
        hfi_set_error("%s; the write to '%s' may have applied", hf_last_error(), key);
    return hfi_client_finish(client, status);
}

hf_status hfi_record_get_within(hf_client *client, const char *key, int64_t fence,
                                hf_record *record, const struct hfi_call *call)
{
    if (!client->store->ops->record_get)
        return refuse(client);
    hf_status status = HFI_ASK_STORE(client, call, record_get, key, fence, record);
    return finish(client, &(struct hfi_record_write){.key = key, .fence = fence}, status);
}

hf_status hfi_record_poll(hf_client *client, const char *key, hf_record *record, int64_t *rest_ms,
                          const struct hfi_call *call)
{
    *rest_ms = 0;
    if (!client->store->ops->record_poll)
        return hfi_record_get_within(client, key, 0, record, call);
    hf_status status = HFI_ASK_STORE(client, call, record_poll, key, record, rest_ms);
    return finish(client, &(struct hfi_record_write){.key = key}, status);
}

hf_status hf_record_get(hf_client *client, const char *key, int64_t fence, hf_record *record)
{
    if (!record)
        return hfi_fail(HF_INVALID, "hf_record_get: the place for the record is NULL");
    *record = (hf_record){0};
    hf_status status = check(client, key, fence);
    if (status != HF_OK)
        return status;
    struct hfi_call call = hfi_store_call(client->store);
    return hfi_record_get_within(client, key, fence, record, &call);
}

static hf_status write_record(hf_client *client, const struct hfi_record_write *write,
                              int64_t *version)
{
    hf_status status = check(client, write->key, write->fence);
    if (status != HF_OK)
        return status;
    if (write->expected < HF_VERSION_ANY)
        return hfi_fail(HF_INVALID, "%" PRId64 " is not a version", write->expected);
    if ((status = hfi_check_value("value", write->value, write->size)) != HF_OK)
        return status;
    if (!client->store->ops->record_write)
        return refuse(client);

    struct hfi_call call = hfi_store_call(client->store);
    int64_t written = 0;
    status = HFI_ASK_STORE(client, &call, record_write, write, &written);
    if (status == HF_OK && version)
        *version = written;
    return finish(client, write, status);
}

hf_status hf_record_put(hf_client *client, const char *key, const void *value, size_t size,
                        int64_t expected, int64_t fence, int64_t *version)
{
    if (!value && size > 0)
        return hfi_fail(HF_INVALID, "hf_record_put: the value is NULL");
    struct hfi_record_write write = {key, value ? value : "", size, expected, fence};
    return write_record(client, &write, version);
}

hf_status hf_record_delete(hf_client *client, const char *key, int64_t expected, int64_t fence)
{
    struct hfi_record_write write = {key, NULL, 0, expected, fence};
    return write_record(client, &write, NULL);
}

static void free_value(hf_record *record)
{
    free(record->value);
}

/* Sets *again if another attempt is safe and could succeed. */
static hf_status update_once(hf_client *client, const char *key, int64_t fence,
                             hf_record_update_fn update, void *arg, int64_t *version, bool *again)
{
    HFI_CLEANUP(free_value) hf_record record = {0};
    hf_status status = hf_record_get(client, key, fence, &record);
    *again = false;
    if (status == HF_OK || status == HF_NOT_FOUND) {
        const void *value = record.value;
        size_t size = record.size;
        hf_status verdict = update(&record, &value, &size, arg);
        if (verdict == HF_OK)
            status = hf_record_put(client, key, value, size, record.version, fence, version);
        if (verdict != HF_OK)
            return hfi_fail(verdict, "the callback ended the update of '%s': %s", key,
                            hf_status_text(verdict));
    }
    *again = status == HF_CONFLICT || hfi_is_outage(client, status);
    return status;
}

hf_status hf_record_update(hf_client *client, const char *key, int64_t wait_ms, int64_t fence,
                           hf_record_update_fn update, void *arg, int64_t *version)
{
    if (!update)
        return hfi_fail(HF_INVALID, "hf_record_update: the callback is NULL");
    hf_status status = hfi_client_check(client);
    if (status != HF_OK)
        return status;
    struct hfi_call wait = {.deadline = hfi_after(hfi_now(), wait_ms),
                            .shutdown = client->shutdown};
    hfi_time failing_since = 0;
    for (unsigned attempt = 0;; attempt++) {
        bool again;
        status = update_once(client, key, fence, update, arg, version, &again);
        if (!again || hfi_now() >= wait.deadline)
            return status;
        hfi_outage_note(client, &failing_since, status);
        hfi_back_off(attempt, LONGEST_PAUSE_MS, &wait);
    }
}
