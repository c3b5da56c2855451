#include "base/table.h"

#include <stdlib.h>

/* A bucket has this many links on average before the table grows. */
enum { LOAD = 2 };

static struct hfi_link **bucket_of(struct hfi_table *table, uint64_t key)
{
    return table->buckets ? &table->buckets[key & table->mask] : &table->only;
}

static void push(struct hfi_table *table, struct hfi_link *link)
{
    struct hfi_link **bucket = bucket_of(table, link->key);
    link->next = *bucket;
    *bucket = link;
}

/* Without memory the chains just get longer. */
static void grow(struct hfi_table *table)
{
    size_t size = table->buckets ? 2 * (table->mask + 1) : 16;
    struct hfi_table grown = {table->count, size - 1, calloc(size, sizeof(struct hfi_link *)),
                              NULL};
    if (!grown.buckets)
        return;
    HFI_TABLE_EACH (table, struct hfi_link, link)
        push(&grown, link);
    free(table->buckets);
    table->buckets = grown.buckets;
    table->mask = grown.mask;
    table->only = NULL;
}

void hfi_table_add(struct hfi_table *table, struct hfi_link *link, uint64_t key)
{
    if (table->count >= LOAD * (table->mask + 1))
        grow(table);
    link->key = key;
    push(table, link);
    table->count++;
}

void hfi_table_remove(struct hfi_table *table, struct hfi_link *link)
{
    struct hfi_link **at = bucket_of(table, link->key);
    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    if (--table->count == 0) {
        free(table->buckets);
        *table = (struct hfi_table){0};
    }
}

struct hfi_link *hfi_table_find(struct hfi_table *table, uint64_t key, const struct hfi_link *after)
{
    struct hfi_link *link = after ? after->next : *bucket_of(table, key);
    while (link && link->key != key)
        link = link->next;
    return link;
}

struct hfi_link *hfi_table_next(struct hfi_table *table, const struct hfi_link *after)
{
    if (after && after->next)
        return after->next;
    for (size_t i = after ? (after->key & table->mask) + 1 : 0; i <= table->mask; i++)
        if (*bucket_of(table, i))
            return *bucket_of(table, i);
    return NULL;
}
