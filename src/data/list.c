/* Lists. */
#include "base/clock.h"
#include "data/collection.h"

hf_status hf_list_append(hf_client *client, const char *name, const void *data, size_t size)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_LIST_PUSH_BACK, name, .value = {data, size}),
                              NULL);
}

hf_status hf_list_insert(hf_client *client, const char *name, int64_t index, const void *data,
                         size_t size)
{
    return hfi_collection_run(
        client, HFI_REQUEST(HFI_LIST_INSERT, name, .value = {data, size}, .number = index), NULL);
}

hf_status hf_list_get(hf_client *client, const char *name, int64_t index, hf_element *element)
{
    return hfi_collection_fetch(client, HFI_REQUEST(HFI_LIST_GET, name, .number = index), element);
}

hf_status hf_list_set(hf_client *client, const char *name, int64_t index, const void *data,
                      size_t size)
{
    return hfi_collection_run(
        client, HFI_REQUEST(HFI_LIST_SET, name, .value = {data, size}, .number = index), NULL);
}

hf_status hf_list_remove(hf_client *client, const char *name, const void *data, size_t size)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_LIST_REMOVE, name, .value = {data, size}),
                              NULL);
}

hf_status hf_list_remove_at(hf_client *client, const char *name, int64_t index)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_LIST_REMOVE_AT, name, .number = index), NULL);
}

/* The ends are fixed first, so that a visit ends even while others append. */
hf_status hf_list_range(hf_client *client, const char *name, int64_t first, int64_t last,
                        hf_element_fn visit, void *arg)
{
    int64_t length;
    hf_status status = hf_list_length(client, name, &length);
    if (status != HF_OK)
        return status;
    struct hfi_collection_visit range = {
        .type = HFI_VISIT_LIST,
        .name = name,
        .first = first < 0 ? hfi_max(length + first, 0) : first,
        .last = last < 0 ? length + last : hfi_min(last, length - 1),
        .element = visit,
        .arg = arg,
    };
    return hfi_collection_visit(client, &range);
}

hf_status hf_list_length(hf_client *client, const char *name, int64_t *length)
{
    return hfi_collection_count(client, HFI_REQUEST(HFI_LIST_LENGTH, .name = name), length);
}
