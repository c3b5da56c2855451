/* Requests to the API server. */
#ifndef HOLDFAST_KUBE_API_H
#define HOLDFAST_KUBE_API_H

#include <jansson.h>

#include "store/kubernetes/http.h"

enum { KUBE_PATH_SIZE = 2048 };

struct kube_request {
    const char *verb; /* as a Role has it */
    char path[KUBE_PATH_SIZE];
    const json_t *body; /* may be NULL */
};

void hfi_kube_api_init(struct kube_store *kube);

/* A request about the Lease `object`, or with NULL about the namespace's Leases. */
void hfi_kube_address_request(const struct kube_store *kube, struct kube_request *request,
                              const char *verb, const char *object);

/* Adds to the request's query. */
void hfi_kube_add_query(struct kube_request *request, const char *format, ...) HFI_PRINTF(2, 3);

/* Sends the request, again if the server asks for that and the call has the time. After HF_OK,
 * *reply is an object for the caller to release. Three failures are answers of the server's:
 *
 *   HF_NOT_FOUND  there is no such Lease
 *   HF_CONFLICT   the Lease has changed or already exists
 *   HF_LOST       the server no longer has the version that was asked for (410) */
hf_status hfi_kube_ask(struct kube_store *kube, struct kube_request *request, json_t **reply,
                       const struct hfi_call *call);

/* The same for a reply that goes on. After HF_OK its headers have come, on a connection of its own
 * for the caller to close. */
hf_status hfi_kube_open_stream(struct kube_store *kube, struct kube_request *request,
                               struct kube_connection **connection, const struct hfi_call *call);

/* What a Status object with this HTTP code means, as above. `status` may be NULL. */
hf_status hfi_kube_refusal(struct kube_store *kube, const char *verb, long code,
                           const json_t *status);

/* Sleeps until `until`. Fails as hfi_call_check() does. */
hf_status hfi_kube_sleep(hfi_time until, const struct hfi_call *call);

/* A member's text, or "". */
static inline const char *hfi_kube_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* A member's number, or 0. */
static inline int64_t hfi_kube_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

#endif
