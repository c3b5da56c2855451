/* A hash table whose links are embedded in their owners. A link takes 16 bytes where uthash's takes
 * 56, which counts when each of 100,000 waiters has several, and adding one cannot fail. */
#ifndef HOLDFAST_TABLE_H
#define HOLDFAST_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct hfi_link {
    uint64_t key; /* its low bits choose the bucket; several links may have the same */
    struct hfi_link *next;
};

/* Zeroed, it is empty. An empty one has no memory to free. */
struct hfi_table {
    size_t count;
    size_t mask;
    struct hfi_link **buckets; /* NULL while `only` is the one bucket */
    struct hfi_link *only;
};

void hfi_table_add(struct hfi_table *table, struct hfi_link *link, uint64_t key);
void hfi_table_remove(struct hfi_table *table, struct hfi_link *link);

/* The first link with this key that comes after `after`, which may be NULL; or NULL. */
struct hfi_link *hfi_table_find(struct hfi_table *table, uint64_t key,
                                const struct hfi_link *after);

/* Walks the table, from NULL to NULL. */
struct hfi_link *hfi_table_next(struct hfi_table *table, const struct hfi_link *after);

/* A loop over items whose first field is their link. It may remove the item that it is at. */
/* NOLINTBEGIN(bugprone-macro-parentheses): two of the arguments form a declaration */
#define HFI_TABLE_EACH(table, type, item)                                                          \
    for (type *item = (type *)hfi_table_next(table, NULL), *following_;                            \
         (item) && (following_ = (type *)hfi_table_next(table, (struct hfi_link *)(item)), 1);     \
         (item) = following_)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
