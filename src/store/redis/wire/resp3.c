#include "store/redis/wire/resp3.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

static bool feed(redisReader *reader, const char *bytes, size_t size)
{
    return redisReaderFeed(reader, bytes, size) == REDIS_OK;
}

static bool begin_line(struct hfi_redis_resp3 *stream, redisReader *reader, char type)
{
    *stream = (struct hfi_redis_resp3){.type = type};
    switch (type) {
    case '>':
    case '%':
        return feed(reader, "*", 1);
    case '_':
        return feed(reader, "$-1", 3);
    default:
        return feed(reader, &type, 1);
    }
}

static bool continue_line(struct hfi_redis_resp3 *stream, redisReader *reader, char byte)
{
    char type = stream->type;
    stream->negative |= byte == '-';
    if (byte >= '0' && byte <= '9')
        stream->number = hfi_min(stream->number * 10 + (byte - '0'), INT32_MAX);
    if (byte != '\n')
        return type == '%' || feed(reader, &byte, 1);

    stream->type = 0;
    if (type == '$' && !stream->negative)
        stream->payload = (size_t)stream->number + 2;
    char end[32] = "\n";
    if (type == '%')
        snprintf(end, sizeof end, "%" PRId64 "\r\n", 2 * stream->number);
    return feed(reader, end, strlen(end));
}

bool hfi_redis_resp3_feed(struct hfi_redis_resp3 *stream, redisReader *reader, const char *bytes,
                          size_t size)
{
    bool fed = true;
    for (size_t taken; fed && size > 0; bytes += taken, size -= taken) {
        taken = 1;
        if (stream->payload > 0) {
            taken = stream->payload < size ? stream->payload : size;
            stream->payload -= taken;
            fed = feed(reader, bytes, taken);
        } else {
            fed = stream->type ? continue_line(stream, reader, *bytes)
                               : begin_line(stream, reader, *bytes);
        }
    }
    return fed;
}
