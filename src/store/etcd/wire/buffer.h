/* Bytes that are added at one end and taken from the other. Those that leave are wiped, since they
 * may hold a password. */
#ifndef HOLDFAST_ETCD_BUFFER_H
#define HOLDFAST_ETCD_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct hfi_etcd_buffer {
    uint8_t *bytes;
    size_t start, end, room;
};

static inline size_t hfi_etcd_buffer_size(const struct hfi_etcd_buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* Adds `size` bytes, at least one, for the caller to fill in. NULL if memory ran out. */
uint8_t *hfi_etcd_buffer_grow(struct hfi_etcd_buffer *buffer, size_t size);
bool hfi_etcd_buffer_add(struct hfi_etcd_buffer *buffer, const void *bytes, size_t size);
void hfi_etcd_buffer_drop(struct hfi_etcd_buffer *buffer, size_t size);
void hfi_etcd_buffer_free(struct hfi_etcd_buffer *buffer);

#endif
