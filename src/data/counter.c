/* Counters. */
#include "data/collection.h"

hf_status hf_counter_add(hf_client *client, const char *name, int64_t delta, int64_t *value)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_COUNTER_ADD, name, .number = delta), value);
}

hf_status hf_counter_get(hf_client *client, const char *name, int64_t *value)
{
    return hfi_collection_count(client, HFI_REQUEST(HFI_COUNTER_GET, .name = name), value);
}

hf_status hf_counter_set(hf_client *client, const char *name, int64_t value)
{
    return hfi_collection_run(client, HFI_REQUEST(HFI_COUNTER_SET, name, .number = value), NULL);
}

hf_status hf_counter_compare_and_set(hf_client *client, const char *name, int64_t expected,
                                     int64_t value, int64_t *found)
{
    return hfi_collection_run(
        client, HFI_REQUEST(HFI_COUNTER_SWAP, name, .number = value, .expected = expected), found);
}
