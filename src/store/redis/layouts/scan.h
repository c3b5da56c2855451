/* Paging through keys without blocking the server. */
#ifndef HOLDFAST_REDIS_SCAN_H
#define HOLDFAST_REDIS_SCAN_H

#include "store/redis/topology/request.h"

/* Takes a page's keys, an array of strings. A failure ends the scan, and so does *stop. */
typedef hf_status (*hfi_redis_page_fn)(const redisReply *keys, void *arg, bool *stop);

/* Visits the keys that match a glob, on every primary. A key may come twice. */
hf_status hfi_redis_scan(struct hfi_redis *redis, const char *pattern, hfi_redis_page_fn visit,
                         void *arg);

/* Writes `text` so that a glob takes it literally, and returns the end. `out` needs two bytes for
 * each, and one more. */
char *hfi_redis_escape_glob(char *out, const char *text);

#endif
