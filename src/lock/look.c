#include "lock/look.h"

#include <stdlib.h>
#include <string.h>

#include "lock/admin.h"

static int compare_name(const void *name, const void *other)
{
    return strcmp(name, *(const char *const *)other);
}

/* Stops if memory runs out, since a name without a snapshot would pass for free. */
struct keeper {
    struct hfi_look *look;
    bool out_of_memory;
};

static int keep(const hf_lock_info *lock, void *arg)
{
    struct keeper *keeper = arg;
    struct hfi_look *look = keeper->look;
    const char **found = (const char **)bsearch(lock->name, (const void *)look->names, look->count,
                                                sizeof *look->names, compare_name);
    struct hfi_snapshot **place = found ? &look->snapshots[found - look->names] : NULL;
    if (place && !*place && !(*place = hfi_snapshot_of_lock(lock)))
        keeper->out_of_memory = true;
    return keeper->out_of_memory;
}

static hf_status look_at_one(hf_client *client, struct keeper *keeper)
{
    struct hfi_look *look = keeper->look;
    if (client->store->ops->watch) {
        struct hfi_call call = hfi_store_call(client->store);
        hf_status status = HFI_ASK_STORE(client, &call, watch, look->names[0], &look->poll_ms);
        /* Its success may have needed no server, so that does not count as reaching one. */
        if (status != HF_OK)
            return hfi_client_finish(client, status);
    }
    hf_status status = hfi_inspect_store(client, look->names[0], keep, keeper);
    return status == HF_NOT_FOUND ? HF_OK : status;
}

hf_status hfi_look(hf_client *client, struct hfi_look *look)
{
    struct keeper keeper = {.look = look};
    hf_status status = client->store->ops->inspect_many
                           ? hfi_inspect_many(client, look->names, look->count, look->with_waiters,
                                              &look->poll_ms, keep, &keeper)
                           : look_at_one(client, &keeper);
    for (size_t i = 0; status == HF_OK && i < look->count && !keeper.out_of_memory; i++)
        if (!look->snapshots[i])
            keep(&(hf_lock_info){.name = look->names[i]}, &keeper);
    return keeper.out_of_memory ? hfi_no_memory() : status;
}

void hfi_look_clear(struct hfi_look *look)
{
    for (size_t i = 0; i < look->count; i++)
        hfi_snapshot_assign(&look->snapshots[i], NULL);
}
