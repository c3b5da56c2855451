#include "lock/registry.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "lock/notifier.h"

/* One sequence for the process, so that a stale hf_hold matches nothing in a reused client. */
static _Atomic uint64_t last_serial;

struct hfi_entry *hfi_entry_get(hf_client *client, const char *name)
{
    size_t length = strlen(name);
    struct hfi_entry *entry;
    HASH_FIND(hh, client->entries, name, length, entry);
    if (!entry) {
        entry = calloc(1, sizeof *entry + length + 1);
        if (!entry)
            return NULL;
        memcpy(entry->name, name, length + 1);
        HASH_ADD_KEYPTR(hh, client->entries, entry->name, length, entry);
        if (!entry->hh.tbl) {
            free(entry);
            return NULL;
        }
    }
    entry->refs++;
    return entry;
}

void hfi_entry_put(hf_client *client, struct hfi_entry *entry)
{
    if (--entry->refs > 0)
        return;
    HASH_DEL(client->entries, entry);
    free(entry);
}

struct hfi_hold *hfi_hold_new(const struct hfi_waiter *waiter)
{
    hf_client *client = waiter->client;
    size_t label_size = strlen(waiter->options.label) + 1;
    struct hfi_hold *hold = calloc(1, sizeof *hold + label_size);
    if (!hold)
        return NULL;
    hold->claim = (struct hfi_claim){.name = waiter->entry->name,
                                     .mode = waiter->options.mode,
                                     .limit = waiter->options.limit,
                                     .host = client->host,
                                     .pid = client->pid,
                                     .label = hold->label};
    memcpy(hold->label, waiter->options.label, label_size);
    snprintf(hold->claim.id, sizeof hold->claim.id, "%s%016" PRIx64, client->id,
             client->next_claim++);
    hold->client = client;
    hold->entry = waiter->entry;
    hold->refs = 1;
    hold->lost_fd = -1;
    hold->entry->refs++;
    client->hold_count++;
    return hold;
}

void hfi_hold_unref(struct hfi_hold *hold)
{
    if (--hold->refs > 0)
        return;
    hfi_schedule_remove(&hold->client->watchdog, &hold->chore);
    hold->client->hold_count--;
    hfi_entry_put(hold->client, hold->entry);
    free(hold->claim.state);
    free(hold);
}

hf_hold hfi_hold_value(const struct hfi_hold *hold)
{
    return (hf_hold){hold->client, hold->serial, hold->token};
}

static struct hfi_owner owner_of(const struct hfi_waiter *waiter)
{
    return (struct hfi_owner){waiter->options.owner, waiter->thread, waiter->entry};
}

/* Cheaper than uthash's own, since every re-entry pays for it. */
static unsigned hash_of(const struct hfi_owner *owner)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (owner->key + (uintptr_t)owner->thread) * odd + (uintptr_t)owner->entry;
    return (unsigned)((mixed ^ mixed >> 32) * odd >> 32);
}

static bool add_to_tables(struct hfi_hold *hold)
{
    hf_client *client = hold->client;
    HASH_ADD(hh, client->holds, serial, sizeof hold->serial, hold);
    if (!hold->hh.tbl)
        return false;
    if (hold->owner.key == HF_OWNER_UNIQUE)
        return true;
    HASH_ADD_BYHASHVALUE(by_owner, client->owned, owner, sizeof hold->owner, hash_of(&hold->owner),
                         hold);
    if (hold->by_owner.tbl)
        return true;
    HASH_DEL(client->holds, hold);
    return false;
}

hf_status hfi_hold_own(struct hfi_hold *hold, struct hfi_waiter *waiter, int64_t token)
{
    hf_client *client = hold->client;
    hold->serial = ++last_serial;
    hold->owner = owner_of(waiter);
    if (!add_to_tables(hold)) {
        hold->serial = 0;
        return hfi_no_memory();
    }
    hold->thread = waiter->thread;
    hfi_thread_ref(hold->thread);
    hold->token = token;
    hold->depth = 1;
    hfi_notifier_watch(hold, waiter->options.on_lost, waiter->options.on_lost_arg);
    client->grants++;
    waiter->result = hfi_hold_value(hold);
    hfi_wake_same_owner(waiter); /* they can re-enter */
    return HF_OK;
}

void hfi_wake_same_owner(const struct hfi_waiter *waiter)
{
    if (!hfi_has_owner_key(waiter))
        return;
    for (struct hfi_waiter *other = waiter->entry->keyed; other; other = other->keyed_next)
        if (other != waiter && other->options.owner == waiter->options.owner)
            hfi_unpark(&other->parker);
}

void hfi_hold_disown(struct hfi_hold *hold)
{
    HASH_DEL(hold->client->holds, hold);
    if (hold->owner.key != HF_OWNER_UNIQUE)
        HASH_DELETE(by_owner, hold->client->owned, hold);
    hold->serial = 0;
    hfi_thread_unref(hold->thread);
    hold->thread = NULL;
    hfi_notifier_forget(hold);
    if (hold->lost_fd >= 0)
        close(hold->lost_fd);
    hold->lost_fd = -1;
}

struct hfi_hold *hfi_hold_of_owner(const struct hfi_waiter *waiter)
{
    if (waiter->options.owner == HF_OWNER_UNIQUE)
        return NULL;
    struct hfi_owner owner = owner_of(waiter);
    struct hfi_hold *hold;
    HASH_FIND_BYHASHVALUE(by_owner, waiter->client->owned, &owner, sizeof owner, hash_of(&owner),
                          hold);
    return hold;
}

hf_status hfi_hold_enter(hf_hold value, struct hfi_hold **hold)
{
    hf_client *client = value.private_client;
    *hold = NULL;
    if (client) {
        hf_status status = hfi_client_check(client);
        if (status != HF_OK)
            return status;
        pthread_mutex_lock(&client->mutex);
        HASH_FIND(hh, client->holds, &value.private_serial, sizeof value.private_serial, *hold);
        if (*hold)
            return HF_OK;
        pthread_mutex_unlock(&client->mutex);
    }
    return hfi_fail(HF_NOT_OWNER, "not locked: the hold was unlocked, or never granted");
}
