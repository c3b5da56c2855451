#include "base/heap.h"

/* Makes one of two trees the first child of the other, and returns the root. Either may be NULL. */
static struct hfi_heap_node *merge(struct hfi_heap_node *a, struct hfi_heap_node *b)
{
    if (!a || !b)
        return a ? a : b;
    struct hfi_heap_node *root = b->key < a->key ? b : a;
    struct hfi_heap_node *child = root == a ? b : a;
    child->prev = root;
    child->next = root->child;
    if (child->next)
        child->next->prev = child;
    root->child = child;
    return root;
}

/* Merges siblings in pairs, and then the pairs from the last to the first. */
static struct hfi_heap_node *merge_siblings(struct hfi_heap_node *node)
{
    struct hfi_heap_node *pairs = NULL;
    while (node) {
        struct hfi_heap_node *rest = node->next ? node->next->next : NULL;
        struct hfi_heap_node *pair = merge(node, node->next);
        pair->next = pairs;
        pairs = pair;
        node = rest;
    }
    struct hfi_heap_node *root = NULL;
    for (struct hfi_heap_node *next; pairs; pairs = next) {
        next = pairs->next;
        root = merge(pairs, root);
    }
    return root;
}

void hfi_heap_remove(struct hfi_heap_node *node)
{
    struct hfi_heap *heap = node->heap;
    if (!heap)
        return;
    if (heap->first == node) {
        heap->first = NULL;
    } else {
        *(node->prev->child == node ? &node->prev->child : &node->prev->next) = node->next;
        if (node->next)
            node->next->prev = node->prev;
    }
    heap->first = merge(heap->first, merge_siblings(node->child));
    node->heap = NULL;
}

void hfi_heap_put(struct hfi_heap *heap, struct hfi_heap_node *node, hfi_time key)
{
    if (node->heap == heap && node->key == key)
        return;
    hfi_heap_remove(node);
    *node = (struct hfi_heap_node){.key = key, .heap = heap};
    heap->first = merge(heap->first, node);
}
