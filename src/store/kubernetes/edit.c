#include "store/kubernetes/edit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/kubernetes/clocks.h"

/* The most boots that KUBE_SEEN keeps. The earliest make way. */
enum { CLOCKS_MAX = 16 };

/* Releases `value`, which may be NULL, as may `object`. */
static bool set(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) == 0;
}

/* Adds an empty object if the member is missing. */
static json_t *member(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)) && !set(object, key, json_object()))
        return NULL;
    return json_object_get(object, key);
}

static json_t *annotations_of(json_t *json)
{
    return member(member(json, "metadata"), "annotations");
}

/* Stores `value` as JSON text, and releases it. */
static bool annotate(json_t *json, const char *key, json_t *value)
{
    char *text = value ? json_dumps(value, JSON_COMPACT) : NULL;
    bool done = text && set(annotations_of(json), key, json_string(text));
    free(text);
    json_decref(value);
    return done;
}

static json_t *finish(json_t *json, bool succeeded)
{
    if (succeeded)
        return json;
    json_decref(json);
    return NULL;
}

/* Without managedFields, the server keeps its own. */
static json_t *copy_of(const struct kube_lease *lease)
{
    json_t *json = json_deep_copy(lease->json);
    json_object_del(json_object_get(json, "metadata"), "managedFields");
    return json;
}

static bool set_time(json_t *spec, const char *key, int64_t unix_ms)
{
    char text[KUBE_TIME_SIZE];
    hfi_kube_format_time(text, unix_ms);
    return set(spec, key, json_string(text));
}

static bool set_names(const struct kube_store *kube, const struct kube_name *name, json_t *json)
{
    return strcmp(name->lock, name->object) == 0 ||
           (set(annotations_of(json), KUBE_NAME, json_string(name->lock)) &&
            set(annotations_of(json), KUBE_NAMESPACE, json_string(kube->base.space)));
}

json_t *hfi_kube_blank(const struct kube_store *kube, const struct kube_name *name)
{
    json_t *json =
        json_pack("{ss ss s{ss s{ss}}}", "apiVersion", "coordination.k8s.io/v1", "kind", "Lease",
                  "metadata", "name", name->object, "labels", KUBE_MADE_BY, KUBE_MAKER);
    return finish(json, json && set_names(kube, name, json));
}

/* `clocks` is released. Rounding only ever makes the lease seem younger. */
static bool set_seen(const struct kube_store *kube, json_t *json, json_t *clocks, hfi_time since)
{
    char record[17];
    snprintf(record, sizeof record, "%016" PRIx64, hfi_kube_record_of(json));
    while (json_object_size(clocks) >= CLOCKS_MAX)
        json_object_del(clocks, json_object_iter_key(json_object_iter(clocks)));
    json_t *seen =
        json_pack("{ss sI}", "record", record, "ms", (json_int_t)((hfi_now() - since) / HFI_MS));
    bool made = set(seen, "clocks", clocks) &&
                set(clocks, kube->clock, json_integer(hfi_max(since / HFI_MS, 0) + 1));
    return annotate(json, KUBE_SEEN, finish(seen, made));
}

/* Ends a grant or a renewal. `holder` is released. */
static bool start_lease(const struct kube_store *kube, json_t *json, json_t *holder,
                        int64_t renewed_ms, int64_t lease_ms)
{
    json_t *spec = member(json, "spec");
    holder = finish(holder, set(holder, "lease_ms", json_integer(lease_ms)));
    return annotate(json, KUBE_HOLDER, holder) && set_time(spec, "renewTime", renewed_ms) &&
           set(spec, "leaseDurationSeconds", json_integer((lease_ms + 999) / 1000)) &&
           set_seen(kube, json, json_object(), hfi_now());
}

json_t *hfi_kube_granted(const struct kube_store *kube, const struct kube_name *name,
                         const struct kube_lease *lease, const struct hfi_claim *claim,
                         int64_t lease_ms)
{
    int64_t token = lease->version * KUBE_TOKENS;
    int64_t now_ms = hfi_kube_server_ms(kube);
    json_t *json = copy_of(lease);
    json_t *spec = member(json, "spec");
    /* As with client-go, the first holder of a Lease is no transition. */
    const json_t *before = json_object_get(spec, "leaseTransitions");
    int64_t transitions = before ? hfi_min(json_integer_value(before), INT32_MAX - 1) + 1 : 0;
    bool made =
        set(spec, "holderIdentity",
            json_sprintf("%s_%s_%" PRId64, claim->host, claim->id, token)) &&
        set(spec, "leaseTransitions", json_integer(transitions)) &&
        set_time(spec, "acquireTime", now_ms) && set_names(kube, name, json) &&
        start_lease(kube, json,
                    json_pack("{sI ss ss sI ss}", "token", (json_int_t)token, "uid", lease->uid,
                              "user", hfi_stored_user(claim->host, claim->host_size), "pid",
                              (json_int_t)claim->pid, "label", claim->label),
                    now_ms, lease_ms);
    return finish(json, made);
}

static json_t *holder_of(const struct kube_lease *lease)
{
    return lease->holder ? json_deep_copy(lease->holder)
                         : json_pack("{sI}", "token", (json_int_t)lease->token);
}

json_t *hfi_kube_renewed(const struct kube_store *kube, const struct kube_lease *lease,
                         int64_t lease_ms)
{
    /* client-go compares times in whole seconds. It would miss a second renewal within one, and
     * take over early. So each is in a later second than the last, whatever any clock says. */
    int64_t renewed_ms = hfi_max(hfi_kube_server_ms(kube), (lease->renewed_ms / 1000 + 1) * 1000);
    json_t *json = copy_of(lease);
    return finish(json, start_lease(kube, json, holder_of(lease), renewed_ms, lease_ms));
}

json_t *hfi_kube_released(const struct kube_store *kube, const struct kube_lease *lease)
{
    int64_t now_ms = hfi_kube_server_ms(kube);
    json_t *json = copy_of(lease);
    json_t *spec = member(json, "spec");
    json_t *annotations = json_object_get(json_object_get(json, "metadata"), "annotations");
    json_object_del(annotations, KUBE_HOLDER);
    json_object_del(annotations, KUBE_SEEN);
    return finish(json, set(spec, "holderIdentity", json_string("")) &&
                            set(spec, "leaseDurationSeconds", json_integer(1)) &&
                            set_time(spec, "acquireTime", now_ms) &&
                            set_time(spec, "renewTime", now_ms));
}

json_t *hfi_kube_with_note(const struct kube_lease *lease, const char *key, json_t *value)
{
    json_t *json = copy_of(lease);
    json_t *holder = holder_of(lease);
    return finish(json, annotate(json, KUBE_HOLDER, finish(holder, set(holder, key, value))));
}

json_t *hfi_kube_witnessed(const struct kube_store *kube, const struct kube_lease *lease,
                           hfi_time since)
{
    const json_t *clocks = json_object_get(lease->seen, "clocks");
    json_t *json = copy_of(lease);
    json_t *copy = json_is_object(clocks) ? json_deep_copy(clocks) : json_object();
    return finish(json, set_seen(kube, json, copy, since));
}
