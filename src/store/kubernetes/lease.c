#include "store/kubernetes/lease.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "store/kubernetes/clocks.h"

static uint64_t hash_text(uint64_t hash, const json_t *object, const char *key)
{
    const char *text = hfi_kube_text(object, key);
    return hfi_hash(hash, text, strlen(text) + 1);
}

uint64_t hfi_kube_record_of(const json_t *json)
{
    const json_t *spec = json_object_get(json, "spec");
    char numbers[48];
    snprintf(numbers, sizeof numbers, "%" PRId64 " %" PRId64,
             hfi_kube_number(spec, "leaseDurationSeconds"),
             hfi_kube_number(spec, "leaseTransitions"));
    uint64_t hash = hfi_hash(0, numbers, strlen(numbers));
    hash = hash_text(hash, json_object_get(json, "metadata"), "uid");
    hash = hash_text(hash, spec, "holderIdentity");
    return hash_text(hash_text(hash, spec, "acquireTime"), spec, "renewTime");
}

const char *hfi_kube_annotation(const json_t *json, const char *key)
{
    return hfi_kube_text(json_object_get(json_object_get(json, "metadata"), "annotations"), key);
}

static void read_identity(struct kube_lease *lease)
{
    const char *last = strrchr(lease->identity, '_');
    int64_t token;
    if (!last || last - lease->identity <= HFI_CLAIM_ID_LENGTH ||
        !hfi_parse_int(last + 1, &token) || token <= 0)
        return;
    const char *id = last - HFI_CLAIM_ID_LENGTH;
    if (id[-1] != '_' || strspn(id, "0123456789abcdef") != HFI_CLAIM_ID_LENGTH)
        return;
    memcpy(lease->claim_id, id, HFI_CLAIM_ID_LENGTH);
    lease->token = token;
    lease->host_length = (size_t)(id - 1 - lease->identity);
}

/* One that is not JSON counts as absent. False if memory ran out, since it may hold a break. */
static bool parse_annotation(const struct kube_lease *lease, const char *key, json_t **value)
{
    const char *text = hfi_kube_annotation(lease->json, key);
    json_error_t error = {0};
    *value = *text ? json_loads(text, 0, &error) : NULL;
    return *value || !*text || (*error.text && json_error_code(&error) != json_error_out_of_memory);
}

static void keep_if(json_t **value, bool applies)
{
    if (!applies) {
        json_decref(*value);
        *value = NULL;
    }
}

static bool read_annotations(struct kube_lease *lease)
{
    if (!parse_annotation(lease, KUBE_HOLDER, &lease->holder) ||
        !parse_annotation(lease, KUBE_SEEN, &lease->seen))
        return false;
    keep_if(&lease->holder,
            lease->token && hfi_kube_number(lease->holder, "token") == lease->token);
    keep_if(&lease->seen,
            strtoull(hfi_kube_text(lease->seen, "record"), NULL, 16) == lease->record);
    /* A Lease that was made anew from a backup may have had other holders in between. */
    const char *granted_on = hfi_kube_text(lease->holder, "uid");
    bool restored = *granted_on && strcmp(granted_on, lease->uid) != 0;
    lease->revoked = json_is_true(json_object_get(lease->holder, "revoked")) || restored ||
                     (lease->token && lease->deleted);
    /* The holder counts on its own lease, even if someone edits the duration. */
    int64_t promised_ms = hfi_min(hfi_kube_number(lease->holder, "lease_ms"), HF_LEASE_MAX_MS);
    lease->duration_ms = hfi_max(lease->duration_ms, promised_ms);
    return true;
}

/* The server stamps each manager's latest change. */
static int64_t find_written_ms(const json_t *metadata)
{
    const json_t *managers = json_object_get(metadata, "managedFields");
    int64_t latest = -1;
    for (size_t i = 0; i < json_array_size(managers); i++) {
        const json_t *manager = json_array_get(managers, i);
        const json_t *fields = json_object_get(json_object_get(manager, "fieldsV1"), "f:spec");
        if (json_object_get(fields, "f:renewTime"))
            latest = hfi_max(latest, hfi_kube_parse_time(hfi_kube_text(manager, "time")));
    }
    return latest;
}

static void destroy(struct kube_lease *lease)
{
    json_decref(lease->holder);
    json_decref(lease->seen);
    json_decref(lease->json);
    free(lease);
}

hf_status hfi_kube_lease_read(json_t *json, struct kube_lease **lease)
{
    *lease = NULL;
    const json_t *metadata = json_object_get(json, "metadata");
    if (!*hfi_kube_text(metadata, "name") || !*hfi_kube_text(metadata, "uid"))
        return hfi_fail(HF_UNAVAILABLE, "the reply is not a Lease");
    int64_t version;
    if (!hfi_parse_int(hfi_kube_text(metadata, "resourceVersion"), &version) || version <= 0 ||
        version >= INT64_MAX / KUBE_TOKENS - 1)
        return hfi_fail(HF_UNSUPPORTED,
                        "this server's resource versions are not numbers, which tokens need");
    struct kube_lease *made = malloc(sizeof *made);
    /* A copy, since other threads share the lease, and jansson's counts do not order its freeing.
     */
    if (!made || !(json = json_deep_copy(json))) {
        free(made);
        return hfi_no_memory();
    }
    metadata = json_object_get(json, "metadata");
    const json_t *spec = json_object_get(json, "spec");
    int64_t seconds = hfi_kube_number(spec, "leaseDurationSeconds");
    *made =
        (struct kube_lease){.refs = 1,
                            .json = json,
                            .object = hfi_kube_text(metadata, "name"),
                            .uid = hfi_kube_text(metadata, "uid"),
                            .deleted = *hfi_kube_text(metadata, "deletionTimestamp") != '\0',
                            .version = version,
                            .record = hfi_kube_record_of(json),
                            .identity = hfi_kube_text(spec, "holderIdentity"),
                            .duration_ms = hfi_min(hfi_max(seconds, 0), INT32_MAX) * 1000,
                            .acquired_ms = hfi_kube_parse_time(hfi_kube_text(spec, "acquireTime")),
                            .renewed_ms = hfi_kube_parse_time(hfi_kube_text(spec, "renewTime")),
                            .written_ms = find_written_ms(metadata)};
    read_identity(made);
    if (!read_annotations(made)) {
        destroy(made);
        return hfi_no_memory();
    }
    *lease = made;
    return HF_OK;
}

struct kube_lease *hfi_kube_lease_ref(struct kube_lease *lease)
{
    if (lease)
        lease->refs++;
    return lease;
}

void hfi_kube_lease_unref(struct kube_lease *lease)
{
    if (lease && --lease->refs == 0)
        destroy(lease);
}

bool hfi_kube_is_disposable(const struct kube_lease *lease)
{
    const json_t *metadata = json_object_get(lease->json, "metadata");
    const json_t *labels = json_object_get(metadata, "labels");
    json_t *annotations = json_object_get(metadata, "annotations");
    for (void *it = json_object_iter(annotations); it; it = json_object_iter_next(annotations, it))
        if (strncmp(json_object_iter_key(it), KUBE_PREFIX, strlen(KUBE_PREFIX)) != 0)
            return false;
    return strcmp(hfi_kube_text(labels, KUBE_MADE_BY), KUBE_MAKER) == 0 &&
           json_object_size(labels) == 1 && !json_object_get(metadata, "ownerReferences") &&
           !json_object_get(metadata, "finalizers");
}
