#include "store/etcd/queue.h"

#include <inttypes.h>
#include <stdlib.h>

static int by_creation(const void *first, const void *second)
{
    int64_t a = ((const struct etcd_entry *)first)->kv->create_revision;
    int64_t b = ((const struct etcd_entry *)second)->kv->create_revision;
    return (a > b) - (a < b);
}

/* Whether a claim fits behind holders that have this many seats. */
static bool fits(const struct etcd_queue *queue, uint64_t seats, const struct etcd_entry *entry)
{
    return seats == 0 || (queue->entries[0].mode == HF_SHARED && entry->mode == HF_SHARED &&
                          (entry->limit == 0 || seats + entry->permits <= entry->limit));
}

hf_status hfi_etcd_queue_parse(struct etcd_queue *queue, const Hfi__RangeResponse *reply)
{
    *queue = (struct etcd_queue){.entries = calloc(reply->n_kvs + 1, sizeof *queue->entries)};
    if (!queue->entries)
        return hfi_no_memory();
    for (; queue->count < reply->n_kvs; queue->count++)
        queue->entries[queue->count] = hfi_etcd_entry_parse(reply->kvs[queue->count]);
    qsort(queue->entries, queue->count, sizeof *queue->entries, by_creation);

    uint64_t seats = 0;
    while (queue->holders < queue->count && fits(queue, seats, &queue->entries[queue->holders]))
        seats += queue->entries[queue->holders++].permits;
    return HF_OK;
}

size_t hfi_etcd_queue_find(const struct etcd_queue *queue, const char *key)
{
    size_t length = strlen(key);
    for (size_t place = 0; place < queue->count; place++) {
        const ProtobufCBinaryData *stored = &queue->entries[place].kv->key;
        if (stored->len == length && memcmp(stored->data, key, length) == 0)
            return place;
    }
    return queue->count;
}

bool hfi_etcd_queue_admits(const struct etcd_queue *queue, const struct etcd_entry *entry)
{
    uint64_t seats = 0;
    for (size_t i = 0; i < queue->holders; i++)
        seats += queue->entries[i].permits;
    return queue->holders == queue->count && fits(queue, seats, entry);
}

hf_status hfi_etcd_queue_check_limit(const struct etcd_queue *queue, size_t place, uint32_t limit)
{
    for (size_t i = 0; i < place; i++) {
        const struct etcd_entry *entry = &queue->entries[i];
        if (entry->mode != HF_SHARED)
            continue;
        if (entry->limit == limit)
            break;
        return hfi_fail(HF_INVALID,
                        "the lock is shared with a limit of %" PRIu32 ", not %" PRIu32
                        " (0 is no limit)",
                        entry->limit, limit);
    }
    return HF_OK;
}
