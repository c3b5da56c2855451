/* A priority queue by time. It is a pairing heap, whose nodes are embedded in their owners, so that
 * no operation allocates or fails. */
#ifndef HOLDFAST_HEAP_H
#define HOLDFAST_HEAP_H

#include <stddef.h>

#include "base/clock.h"

/* Zeroed, it is in no heap. */
struct hfi_heap_node {
    hfi_time key;
    struct hfi_heap *heap;
    struct hfi_heap_node *child, *next;
    struct hfi_heap_node *prev; /* the sibling before it, or else its parent */
};

struct hfi_heap {
    struct hfi_heap_node *first; /* the node with the least key, or NULL */
};

#define HFI_CONTAINER(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

/* Adds the node, taking it out of any heap that it is in. */
void hfi_heap_put(struct hfi_heap *heap, struct hfi_heap_node *node, hfi_time key);

/* Does nothing to a node that is in no heap. */
void hfi_heap_remove(struct hfi_heap_node *node);

static inline hfi_time hfi_heap_least(const struct hfi_heap *heap)
{
    return heap->first ? heap->first->key : HFI_NEVER;
}

#endif
