#include "store/redis/wire/info.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static const char *first_line(const redisReply *info)
{
    return info && info->type == REDIS_REPLY_STRING ? info->str : NULL;
}

static const char *next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

static size_t line_length(const char *line)
{
    return strcspn(line, "\r\n");
}

const char *hfi_redis_info_field(const redisReply *info, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = first_line(info); line; line = next_line(line))
        if (strncmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1;
    return NULL;
}

bool hfi_redis_info_is(const redisReply *info, const char *name, const char *value)
{
    const char *field = hfi_redis_info_field(info, name);
    return field && line_length(field) == strlen(value) &&
           strncmp(field, value, strlen(value)) == 0;
}

/* run_id is 40 random hex digits. Some proxies give zeros, which read as unknown. */
uint64_t hfi_redis_server_id(const redisReply *info)
{
    const char *field = hfi_redis_info_field(info, "run_id");
    char digits[17] = "";
    if (field && strspn(field, "0123456789abcdef") >= 16)
        memcpy(digits, field, 16);
    return strtoull(digits, NULL, 16);
}

/* A replica with no state, as Kvrocks lists them, or with one not known here, has to count. */
static bool is_still_loading(const char *line)
{
    static const char *const states[] = {",state=wait_", ",state=send_bulk", ",state=bg_transfer",
                                         ",state=rdb_transmitted"};
    for (size_t i = 0; i < sizeof states / sizeof *states; i++)
        if (memmem(line, line_length(line), states[i], strlen(states[i])))
            return true;
    return false;
}

static int64_t replicas_in_info(const redisReply *info)
{
    int64_t listed = 0;
    int64_t loading = 0;
    for (const char *line = first_line(info); line; line = next_line(line)) {
        if (strncmp(line, "slave", 5) == 0 && line[5] >= '0' && line[5] <= '9') {
            listed++;
            loading += is_still_loading(line);
        }
    }
    const char *connected = hfi_redis_info_field(info, "connected_slaves");
    if (connected && *connected >= '0' && *connected <= '9')
        return hfi_max(strtoll(connected, NULL, 10), listed) - loading;
    return listed > 0 ? listed - loading : -1;
}

int64_t hfi_redis_online_replicas(const redisReply *reply)
{
    /* A primary's ROLE is "master", its offset and its replicas. Kvrocks quotes the offset. */
    if (reply && (hfi_redis_reply_is(reply, "sia") || hfi_redis_reply_is(reply, "ssa")))
        return (int64_t)reply->element[2]->elements;
    return replicas_in_info(reply);
}
