/* Asking a server about itself. */
#include <stdio.h>
#include <string.h>

#include "core/text.h"
#include "store/redis/request.h"

hf_status hfi_redis_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call)
{
    struct hfi_redis_request request;
    hfi_redis_command(&request, "TIME", NULL);
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1, 0, call);
    if (status != HF_OK)
        return status;
    int64_t seconds;
    int64_t micros;
    if (hfi_redis_reply_is(request.reply, "ss") &&
        hfi_parse_int(request.reply->element[0]->str, &seconds) &&
        hfi_parse_int(request.reply->element[1]->str, &micros) && seconds >= 0 &&
        seconds < INT64_C(1) << 40)
        *unix_ms = seconds * 1000 + micros / 1000;
    else
        status = hfi_redis_unexpected();
    freeReplyObject(request.reply);
    return status;
}

/* TIME, because the scripts need it anyway and an ACL may forbid PING. */
hf_status hfi_redis_ping(struct hfi_store *store, const struct hfi_call *call)
{
    return hfi_redis_time(store, &(int64_t){0}, call);
}

static bool has_line(const char *info, const char *line)
{
    char wanted[64];
    snprintf(wanted, sizeof wanted, "\n%s\r", line);
    return strstr(info, wanted) != NULL;
}

/* False only if the server says so: managed services often forbid CONFIG. */
static bool may_sync_every_write(struct hfi_store *store, const struct hfi_call *call)
{
    struct hfi_redis_request request;
    hfi_redis_command(&request, "CONFIG", NULL);
    hfi_redis_add(&request, "GET");
    hfi_redis_add(&request, "appendfsync");
    if (hfi_redis_run(hfi_redis_of(store), &request, 1, 0, call) != HF_OK)
        return true;
    bool may = !hfi_redis_reply_is(request.reply, "ss") ||
               strcmp(request.reply->element[1]->str, "always") == 0;
    freeReplyObject(request.reply);
    return may;
}

hf_status hfi_redis_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                             const struct hfi_call *call)
{
    struct hfi_redis_request request;
    hfi_redis_command(&request, "INFO", NULL);
    hf_status status = hfi_redis_run(hfi_redis_of(store), &request, 1, 0, call);
    if (status == HF_DENIED && hfi_redis_ping(store, call) == HF_OK) {
        warn("this user may not run INFO, so the server's settings cannot be checked",
             "add +info to the user's ACL", arg);
        return HF_OK;
    }
    if (status != HF_OK)
        return status;
    if (request.reply->type != REDIS_REPLY_STRING) {
        freeReplyObject(request.reply);
        return hfi_redis_unexpected();
    }

    const char *info = request.reply->str;
    if (!has_line(info, "maxmemory_policy:noeviction"))
        warn("the server has an eviction policy, so when it is full it may drop a held lock",
             "set maxmemory-policy to noeviction, or keep locks on a server of their own", arg);
    if (!has_line(info, "aof_enabled:1"))
        warn("the server has no append-only persistence, so a restart forgets held locks",
             "set appendonly yes and appendfsync always, or add restart_wait= to the URL", arg);
    else if (!may_sync_every_write(store, call))
        warn("the server syncs its log late, so a crash may forget the latest grants",
             "set appendfsync always, or add restart_wait= to the URL", arg);
    freeReplyObject(request.reply);
    return HF_OK;
}
