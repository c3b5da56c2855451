/* Rewriting RESP3 as RESP2, which is all that hiredis reads before 1.0. A push becomes an array, a
 * map an array of its keys and values, and a null a nil. The tracker meets no other new type. */
#ifndef HOLDFAST_REDIS_RESP3_H
#define HOLDFAST_REDIS_RESP3_H

#include <hiredis/hiredis.h>
#include <stdbool.h>
#include <stdint.h>

/* Where in the stream the bytes so far have ended. It starts zeroed. */
struct hfi_redis_resp3 {
    char type;      /* the first byte of the unfinished line, or 0 */
    bool negative;  /* that line has a minus sign */
    int64_t number; /* and these digits */
    size_t payload; /* the bytes of a string that are still to come, with its line end */
};

/* As redisReaderFeed(). False if memory ran out. */
bool hfi_redis_resp3_feed(struct hfi_redis_resp3 *stream, redisReader *reader, const char *bytes,
                          size_t size);

#endif
