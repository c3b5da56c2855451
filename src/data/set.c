/* Sets. */
#include "data/collection.h"

hf_status hf_set_add(hf_client *client, const char *name, const void *data, size_t size, int *added)
{
    int64_t count = 0;
    hf_status status =
        hfi_collection_run(client, HFI_REQUEST(HFI_SET_ADD, name, .value = {data, size}), &count);
    if (added)
        *added = count > 0;
    return status;
}

hf_status hf_set_remove(hf_client *client, const char *name, const void *data, size_t size)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_SET_REMOVE, name, .value = {data, size}),
                              NULL);
}

hf_status hf_set_contains(hf_client *client, const char *name, const void *data, size_t size)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_SET_CONTAINS, name, .value = {data, size}),
                              NULL);
}

hf_status hf_set_size(hf_client *client, const char *name, int64_t *size)
{
    return hfi_collection_count(client, HFI_REQUEST(HFI_SET_SIZE, .name = name), size);
}

hf_status hf_set_members(hf_client *client, const char *name, hf_element_fn visit, void *arg)
{
    struct hfi_collection_visit members = {HFI_VISIT_SET, name, .element = visit, .arg = arg};
    return hfi_collection_visit(client, &members);
}
