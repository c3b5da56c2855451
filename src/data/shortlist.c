#include "data/shortlist.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

hf_status hfi_shortlist_init(struct hfi_shortlist *list, size_t most)
{
    *list = (struct hfi_shortlist){most, .entries = calloc(2 * most, sizeof *list->entries)};
    return list->entries ? HF_OK : hfi_no_memory();
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct hfi_shortlist_entry *)a)->name,
                  ((const struct hfi_shortlist_entry *)b)->name);
}

static int by_urgency(const void *a, const void *b)
{
    const int64_t *first = ((const struct hfi_shortlist_entry *)a)->urgency;
    const int64_t *second = ((const struct hfi_shortlist_entry *)b)->urgency;
    size_t i = first[0] == second[0];
    return first[i] == second[i] ? by_name(a, b) : first[i] > second[i] ? -1 : 1;
}

static void drop_repeats(struct hfi_shortlist *list)
{
    qsort(list->entries, list->count, sizeof *list->entries, by_name);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (kept == 0 || by_name(&list->entries[kept - 1], &list->entries[i]) != 0)
            list->entries[kept++] = list->entries[i];
    list->count = kept;
}

/* It stops at the highest number, since a store's reply may hold any. */
static int64_t plus(int64_t sum, int64_t value)
{
    return sum + hfi_min(hfi_max(value, 0), INT64_MAX - sum);
}

static void shorten(struct hfi_shortlist *list)
{
    drop_repeats(list);
    qsort(list->entries, list->count, sizeof *list->entries, by_urgency);
    for (; list->count > list->most; list->count--, list->omitted++)
        for (size_t i = 0; i < HFI_ENTRY_VALUES; i++)
            list->omitted_sums[i] =
                plus(list->omitted_sums[i], list->entries[list->count - 1].values[i]);
}

struct hfi_shortlist_entry *hfi_shortlist_add(struct hfi_shortlist *list, const char *name)
{
    if (list->count == 2 * list->most)
        shorten(list);
    struct hfi_shortlist_entry *entry = &list->entries[list->count++];
    *entry = (struct hfi_shortlist_entry){0};
    snprintf(entry->name, sizeof entry->name, "%s", name);
    hfi_make_printable(entry->name);
    return entry;
}

void hfi_shortlist_close(struct hfi_shortlist *list)
{
    shorten(list);
    qsort(list->entries, list->count, sizeof *list->entries, by_name);
}

int64_t hfi_shortlist_sum(const struct hfi_shortlist *list, size_t value)
{
    int64_t sum = list->omitted_sums[value];
    for (size_t i = 0; i < list->count; i++)
        sum = plus(sum, list->entries[i].values[value]);
    return sum;
}
