#include "data/collection.h"

#include <inttypes.h>

#include "base/text.h"
#include "lock/client.h"

hf_status hfi_collection_check(const hf_client *client, const char *name)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK && !client->store->ops->collections)
        return hfi_fail(HF_UNSUPPORTED, "%s: collections need Redis or a SQL store",
                        client->url->shown);
    return status == HF_OK ? hfi_check_name("name", name) : status;
}

static hf_status check_bytes(const char *what, struct hfi_bytes *bytes)
{
    hf_status status = hfi_check_value(what, bytes->data, bytes->size);
    if (!bytes->data)
        bytes->data = "";
    return status;
}

static void say_absent(const struct hfi_collection_request *request)
{
    switch (request->action) {
    case HFI_LIST_POP_FRONT:
    case HFI_LIST_POP_BACK:
        hfi_set_error("the queue '%s' is empty", request->name);
        break;
    case HFI_LIST_REMOVE:
        hfi_set_error("the list '%s' has no such element", request->name);
        break;
    case HFI_SET_REMOVE:
    case HFI_SET_CONTAINS:
        hfi_set_error("the set '%s' has no such member", request->name);
        break;
    case HFI_MAP_GET:
    case HFI_MAP_REMOVE:
        hfi_set_error("the map '%s' has no such key", request->name);
        break;
    default:
        hfi_set_error("the list '%s' has no index %" PRId64, request->name, request->number);
    }
}

/* Without `call`, it gets one timeout=. */
static hf_status run(hf_client *client, struct hfi_collection_request *request,
                     struct hfi_collection_result *result, const struct hfi_call *call)
{
    hf_status status = hfi_collection_check(client, request->name);
    if (status == HF_OK)
        status = check_bytes("key", &request->key);
    if (status == HF_OK)
        status = check_bytes("value", &request->value);
    if (status != HF_OK)
        return status;

    struct hfi_call limits = call ? *call : hfi_store_call(client->store);
    status = HFI_ASK_STORE(client, &limits, collections->run, request, result);

    if (status == HF_NOT_FOUND)
        say_absent(request);
    else if (status == HF_CONFLICT && request->action == HFI_COUNTER_SWAP)
        hfi_set_error("the counter '%s' is %" PRId64 ", not %" PRId64, request->name,
                      result->number, request->expected);
    else if (status == HF_CONFLICT)
        hfi_set_error("the map '%s' already has that key", request->name);
    else if (status == HF_IN_DOUBT)
        hfi_set_error("%s; the change to '%s' may have applied", hf_last_error(), request->name);
    return hfi_client_finish(client, status);
}

hf_status hfi_collection_run(hf_client *client, struct hfi_collection_request request,
                             int64_t *number)
{
    struct hfi_collection_result result = {0};
    hf_status status = run(client, &request, &result, NULL);
    if (number && (status == HF_OK || status == HF_CONFLICT))
        *number = result.number;
    return status;
}

hf_status hfi_collection_count(hf_client *client, struct hfi_collection_request request,
                               int64_t *number)
{
    if (!number)
        return hfi_fail(HF_INVALID, "the place for the result is NULL");
    *number = 0;
    return hfi_collection_run(client, request, number);
}

hf_status hfi_collection_fetch(hf_client *client, struct hfi_collection_request request,
                               hf_element *element)
{
    return hfi_collection_fetch_within(client, request, element, NULL);
}

hf_status hfi_collection_fetch_within(hf_client *client, struct hfi_collection_request request,
                                      hf_element *element, const struct hfi_call *call)
{
    if (!element)
        return hfi_fail(HF_INVALID, "the place for the element is NULL");
    struct hfi_collection_result result = {0};
    hf_status status = run(client, &request, &result, call);
    *element = result.element;
    return status;
}

hf_status hfi_collection_visit(hf_client *client, const struct hfi_collection_visit *visit)
{
    hf_status status = hfi_collection_check(client, visit->name);
    if (status != HF_OK)
        return status;
    if (!visit->element && !visit->entry)
        return hfi_fail(HF_INVALID, "the callback is NULL");
    return hfi_client_finish(client, client->store->ops->collections->visit(client->store, visit));
}
