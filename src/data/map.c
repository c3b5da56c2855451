/* Maps. */
#include "data/collection.h"

hf_status hf_map_put(hf_client *client, const char *name, const void *key, size_t key_size,
                     const void *value, size_t size)
{
    return hfi_collection_run(
        client, HFI_REQUEST(HFI_MAP_PUT, name, .key = {key, key_size}, .value = {value, size}),
        NULL);
}

hf_status hf_map_put_if_absent(hf_client *client, const char *name, const void *key,
                               size_t key_size, const void *value, size_t size)
{
    return hfi_collection_run(
        client,
        HFI_REQUEST(HFI_MAP_PUT_IF_ABSENT, name, .key = {key, key_size}, .value = {value, size}),
        NULL);
}

hf_status hf_map_get(hf_client *client, const char *name, const void *key, size_t key_size,
                     hf_element *value)
{
    return hfi_collection_fetch(client, HFI_REQUEST(HFI_MAP_GET, name, .key = {key, key_size}),
                                value);
}

hf_status hf_map_remove(hf_client *client, const char *name, const void *key, size_t key_size)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_MAP_REMOVE, name, .key = {key, key_size}),
                              NULL);
}

hf_status hf_map_size(hf_client *client, const char *name, int64_t *size)
{
    return hfi_collection_count(client, HFI_REQUEST(HFI_MAP_SIZE, .name = name), size);
}

hf_status hf_map_entries(hf_client *client, const char *name, hf_entry_fn visit, void *arg)
{
    struct hfi_collection_visit entries = {HFI_VISIT_MAP, name, .entry = visit, .arg = arg};
    return hfi_collection_visit(client, &entries);
}
