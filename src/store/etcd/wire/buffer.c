#include "store/etcd/wire/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { ROOM_MIN = 512, ROOM_KEPT = 1 << 16 };

uint8_t *hfi_etcd_buffer_grow(struct hfi_etcd_buffer *buffer, size_t size)
{
    if (buffer->end + size > buffer->room && buffer->start > 0) {
        buffer->end -= buffer->start;
        memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end);
        buffer->start = 0;
    }
    if (buffer->end + size > buffer->room) {
        size_t room = buffer->end * 2 + size + ROOM_MIN;
        uint8_t *bytes = realloc(buffer->bytes, room);
        if (!bytes)
            return NULL;
        buffer->bytes = bytes;
        buffer->room = room;
    }
    buffer->end += size;
    return buffer->bytes + buffer->end - size;
}

bool hfi_etcd_buffer_add(struct hfi_etcd_buffer *buffer, const void *bytes, size_t size)
{
    uint8_t *added = size ? hfi_etcd_buffer_grow(buffer, size) : NULL;
    if (added)
        memcpy(added, bytes, size);
    return added || !size;
}

void hfi_etcd_buffer_drop(struct hfi_etcd_buffer *buffer, size_t size)
{
    explicit_bzero(buffer->bytes + buffer->start, size);
    buffer->start += size;
    if (buffer->start < buffer->end)
        return;
    buffer->start = buffer->end = 0;
    if (buffer->room > ROOM_KEPT)
        hfi_etcd_buffer_free(buffer);
}

void hfi_etcd_buffer_free(struct hfi_etcd_buffer *buffer)
{
    if (buffer->bytes)
        explicit_bzero(buffer->bytes + buffer->start, hfi_etcd_buffer_size(buffer));
    free(buffer->bytes);
    *buffer = (struct hfi_etcd_buffer){0};
}
