/* Paging through keys without blocking the server. */
#ifndef HOLDFAST_REDIS_SCAN_H
#define HOLDFAST_REDIS_SCAN_H

#include "store/redis/layouts/keys.h"
#include "store/redis/topology/request.h"

/* Takes a page's keys, an array of strings. A failure ends the scan, and so does *stop. */
typedef hf_status (*hfi_redis_page_fn)(const redisReply *keys, void *arg, bool *stop);

/* Visits the keys that match a glob, on every primary. A key may come twice. */
hf_status hfi_redis_scan(struct hfi_redis *redis, const char *pattern, hfi_redis_page_fn visit,
                         void *arg);

/* Writes `text` so that a glob takes it literally, and returns the end. `out` needs two bytes for
 * each, and one more. */
char *hfi_redis_escape_glob(char *out, const char *text);

enum { HFI_REDIS_PATTERN_SIZE = 2 * HFI_REDIS_KEY_SIZE };

/* Writes the glob for each hfi_redis_key() of this kind whose name starts with `prefix`, and
 * returns where the name starts in such a key. */
size_t hfi_redis_key_pattern(char pattern[HFI_REDIS_PATTERN_SIZE], const struct hfi_store *store,
                             const char *kind, const char *prefix);

#endif
