/* Asking where the one address in a URL leads now. A failover may have moved it, while connections
 * to the old primary still work. Only a new connection can tell. */
#include <stdlib.h>

#include "store/redis/discovery.h"
#include "store/redis/line.h"

hf_status hfi_redis_ask_address(struct hfi_redis_node *node, const struct hfi_call *call)
{
    struct hfi_redis_line *line = calloc(1, sizeof *line);
    if (!line)
        return hfi_no_memory();
    line->node = node;
    hf_status status = hfi_redis_line_open(line, &(enum hfi_redis_fate){0}, call);
    /* The address may lead there shortly before a promotion, or now and then. Staying is safe: such
     * a replica grants nothing, and once promoted it is missed by WAIT until a check succeeds. */
    if (status == HF_OK && line->greeting.read_only && node->online > 0)
        status = hfi_fail(HF_UNAVAILABLE, "the address leads to a read-only replica");
    if (status != HF_OK) {
        hfi_redis_line_free(line);
        return status;
    }
    uint64_t old_id = node->server_id;
    uint64_t new_id = line->greeting.server_id;
    hfi_redis_node_follow(node, line);
    if (old_id && new_id && old_id != new_id) {
        hfi_log(&node->redis->base, HF_LOG_INFO, "the address now leads to another server");
        hfi_reconnected(&node->redis->base);
    }
    return HF_OK;
}
