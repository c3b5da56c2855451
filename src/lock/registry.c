#include "lock/registry.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "base/check.h"
#include "base/process.h"

/* The second half of a claim's id is its waiter's serial and its count of claims, mixed with the
 * client's salt. So a wake-up finds its waiter without a table of claims. */
enum { CLAIM_COUNT_BITS = 16 };

uint64_t hfi_next_serial(void)
{
    static _Atomic uint64_t last;
    return ++last;
}

static struct hfi_entry *find_entry(hf_client *client, const char *name, size_t length,
                                    bool is_task_queue, unsigned *hash)
{
    HASH_VALUE(name, length, *hash);
    for (struct hfi_link *link = NULL; (link = hfi_table_find(&client->entries, *hash, link));) {
        struct hfi_entry *entry = (struct hfi_entry *)link;
        if (entry->is_task_queue == is_task_queue && strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

struct hfi_entry *hfi_entry_find(hf_client *client, const char *name, bool is_task_queue)
{
    return find_entry(client, name, strlen(name), is_task_queue, &(unsigned){0});
}

struct hfi_entry *hfi_entry_get(hf_client *client, const char *name, bool is_task_queue)
{
    size_t length = strlen(name);
    unsigned hash;
    struct hfi_entry *entry = find_entry(client, name, length, is_task_queue, &hash);
    if (!entry) {
        entry = malloc(sizeof *entry + length + 1);
        if (!entry)
            return NULL;
        *entry = (struct hfi_entry){.is_task_queue = is_task_queue};
        memcpy(entry->name, name, length + 1);
        hfi_table_add(&client->entries, &entry->link, hash);
    }
    entry->refs++;
    return entry;
}

void hfi_entry_put(hf_client *client, struct hfi_entry *entry)
{
    if (--entry->refs > 0)
        return;
    hfi_table_remove(&client->entries, &entry->link);
    free(entry);
}

static uint64_t hash_of(const struct hfi_owner_id *id)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (id->key + (uintptr_t)id->thread) * odd + (uintptr_t)id->entry;
    return (mixed ^ mixed >> 32) * odd >> 32;
}

struct hfi_owner *hfi_owner_get(hf_client *client, struct hfi_owner_id id)
{
    uint64_t hash = hash_of(&id);
    for (struct hfi_link *link = NULL; (link = hfi_table_find(&client->owners, hash, link));) {
        struct hfi_owner *owner = (struct hfi_owner *)link;
        if (owner->id.key == id.key && owner->id.thread == id.thread && owner->id.entry == id.entry)
            return owner;
    }
    struct hfi_owner *owner = malloc(sizeof *owner);
    if (!owner)
        return NULL;
    *owner = (struct hfi_owner){.id = id};
    hfi_table_add(&client->owners, &owner->link, hash);
    hfi_thread_ref(id.thread);
    return owner;
}

void hfi_owner_put(hf_client *client, struct hfi_owner *owner)
{
    if (!owner || owner->hold || owner->waiters)
        return;
    hfi_table_remove(&client->owners, &owner->link);
    hfi_thread_unref(owner->id.thread);
    free(owner);
}

static void make_id(char id[HFI_CLAIM_ID_LENGTH + 1], struct hfi_waiter *waiter)
{
    if (waiter->claim_id) {
        memcpy(id, waiter->claim_id, HFI_CLAIM_ID_LENGTH + 1);
        return;
    }
    uint64_t number =
        (waiter->serial.key << CLAIM_COUNT_BITS | waiter->claims++) ^ waiter->client->salt;
    memcpy(id, waiter->client->id, HFI_CLIENT_ID_LENGTH);
    for (size_t i = HFI_CLAIM_ID_LENGTH; i-- > HFI_CLIENT_ID_LENGTH; number >>= 4)
        id[i] = "0123456789abcdef"[number & 15];
    id[HFI_CLAIM_ID_LENGTH] = '\0';
}

struct hfi_waiter *hfi_waiter_of_claim(hf_client *client, const char *id)
{
    if (strlen(id) != HFI_CLAIM_ID_LENGTH)
        return NULL;
    uint64_t serial =
        (strtoull(id + HFI_CLIENT_ID_LENGTH, NULL, 16) ^ client->salt) >> CLAIM_COUNT_BITS;
    struct hfi_waiter *waiter = (struct hfi_waiter *)hfi_table_find(&client->waiters, serial, NULL);
    return waiter && waiter->claim && strcmp(waiter->claim->stored.id, id) == 0 ? waiter : NULL;
}

static struct hfi_delivery *new_delivery(const struct hfi_task_terms *terms)
{
    struct hfi_delivery *delivery = malloc(sizeof *delivery);
    if (delivery)
        *delivery = (struct hfi_delivery){.attempts = terms->attempts,
                                          .drain = terms->drain,
                                          .outcome = HFI_TASK_PUT_BACK,
                                          .retry_delay_ms = terms->retry_delay_ms};
    return delivery;
}

bool hfi_claim_new(struct hfi_waiter *waiter)
{
    hf_client *client = waiter->client;
    const hf_lock_options *options = &waiter->options;
    size_t label_size = options->label == client->program ? 0 : strlen(options->label) + 1;
    struct hfi_own_claim *claim = malloc(sizeof *claim + label_size);
    if (!claim)
        return false;
    *claim = (struct hfi_own_claim){.stored = {.name = waiter->entry->name,
                                               .mode = options->mode,
                                               .limit = options->limit,
                                               .permits = (uint32_t)options->permits,
                                               .host = client->host,
                                               .host_size = client->host_size,
                                               .pid = client->pid,
                                               .label = client->program},
                                    .client = client,
                                    .entry = waiter->entry,
                                    .refs = 1,
                                    .waiter = waiter,
                                    .lease = {.length_ms = options->lease_ms}};
    if (waiter->entry->is_task_queue && !(claim->stored.delivery = new_delivery(&waiter->task))) {
        free(claim);
        return false;
    }
    if (label_size)
        claim->stored.label = memcpy(claim->label, options->label, label_size);
    make_id(claim->stored.id, waiter);
    claim->entry->refs++;
    waiter->claim = claim;
    return true;
}

void hfi_claim_enter(struct hfi_own_claim *claim, enum hfi_claim_state state)
{
    enum {
        ANSWERED =
            HFI_BIT(HFI_CLAIM_UNSENT) | HFI_BIT(HFI_CLAIM_MAYBE_STORED) | HFI_BIT(HFI_CLAIM_QUEUED),
        ENDED = HFI_BIT(HFI_CLAIM_RELEASING) | HFI_BIT(HFI_CLAIM_GONE)
    };
    static const unsigned may_follow[] = {
        [HFI_CLAIM_UNSENT] = ANSWERED | HFI_BIT(HFI_CLAIM_GONE),
        [HFI_CLAIM_MAYBE_STORED] = ANSWERED | HFI_BIT(HFI_CLAIM_HELD) | ENDED,
        [HFI_CLAIM_QUEUED] = ANSWERED | HFI_BIT(HFI_CLAIM_HELD) | ENDED,
        [HFI_CLAIM_HELD] = HFI_BIT(HFI_CLAIM_LOST) | ENDED,
        [HFI_CLAIM_LOST] = ENDED,
        [HFI_CLAIM_RELEASING] = HFI_BIT(HFI_CLAIM_GONE),
        [HFI_CLAIM_GONE] = 0};
    HFI_CHECK(may_follow[claim->state] & HFI_BIT(state));
    if (!claim->stored.delivery) {
        claim->client->queued_claims += state == HFI_CLAIM_QUEUED;
        claim->client->queued_claims -= claim->state == HFI_CLAIM_QUEUED;
    }
    claim->state = state;
    if (HFI_BIT(state) & ENDED)
        hfi_heap_remove(&claim->timer.node);
    if (state == HFI_CLAIM_GONE)
        hfi_claim_unref(claim);
}

void hfi_claim_unref(struct hfi_own_claim *claim)
{
    if (--claim->refs > 0)
        return;
    hfi_entry_put(claim->client, claim->entry);
    if (claim->stored.delivery)
        free(claim->stored.delivery->task);
    free(claim->stored.delivery);
    free(claim->stored.state);
    free(claim->broken_by);
    free(claim);
}
