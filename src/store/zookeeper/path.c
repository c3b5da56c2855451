#include "store/zookeeper/path.h"

#include <string.h>

#include "base/text.h"
#include "store/zookeeper/request.h"

/* The server refuses U+E000 to U+F8FF and everything from U+FFF0 on. `bytes` is valid UTF-8. */
static bool forbidden(const unsigned char *bytes)
{
    if (bytes[0] == 0xef)
        return bytes[1] <= 0xa3 || (bytes[1] == 0xbf && bytes[2] >= 0xb0);
    return bytes[0] >= 0xee;
}

hf_status hfi_zk_check_path(const char *what, const char *path)
{
    const char *fault = *path == '/' ? NULL : "does not start with '/'";
    for (const char *at = path; *at && !fault; at++) {
        size_t length = *at == '/' ? strcspn(at + 1, "/") : 3;
        if (length <= 2 && strspn(at + 1, ".") >= length)
            fault = "has a part that is empty, '.' or '..'";
        else if (forbidden((const unsigned char *)at))
            fault = "has a character that ZooKeeper forbids";
    }
    if (fault)
        return hfi_fail(HF_INVALID, "the %s '%s' is not a ZooKeeper path: it %s", what, path,
                        fault);
    return HF_OK;
}

hf_status hfi_zk_lock_path(const struct zk_store *zk, const char *name, char path[ZK_PATH_SIZE])
{
    char *end = stpcpy(path, zk->locks);
    if (zk->layout == ZK_NATIVE) {
        *end = '/';
        hfi_percent_encode(end + 1, name);
        return HF_OK;
    }
    stpcpy(end, name);
    return hfi_zk_check_path("name", name);
}

char *hfi_zk_records_path(const struct zk_store *zk, char path[ZK_PATH_SIZE])
{
    /* No native lock has this node, since a name's dots are escaped. */
    return hfi_zk_join(path, zk->home, ".records");
}

char *hfi_zk_join(char out[ZK_PATH_SIZE], const char *parent, const char *node)
{
    stpcpy(stpcpy(stpcpy(out, parent), "/"), node);
    return out;
}

hf_status hfi_zk_make_path(struct zk_store *zk, const char *path, size_t lasting,
                           const struct hfi_call *call)
{
    /* Up to the first ancestor that exists, and down again. */
    char part[ZK_PATH_SIZE];
    for (size_t length = strlen(path);;) {
        *(char *)mempcpy(part, path, length) = '\0';
        struct zk_request create = {ZK_CREATE, part, .mode = length > lasting ? ZOO_CONTAINER : 0};
        hf_status status = hfi_zk_run(zk, &create, 1, NULL, call);
        if (status != HF_OK)
            return status;
        hfi_zk_free_replies(&create, 1);

        size_t parent = (size_t)(strrchr(part, '/') - part);
        if (create.reply.rc == ZNONODE && parent > 0)
            length = parent;
        else if (create.reply.rc != ZOK && create.reply.rc != ZNODEEXISTS)
            return hfi_zk_refused(zk, &create);
        else if (path[length])
            length += 1 + strcspn(path + length + 1, "/");
        else
            return HF_OK;
    }
}

hf_status hfi_zk_pass_under(struct zk_store *zk, const char *parent, int64_t *unix_ms,
                            const struct hfi_call *call)
{
    char path[ZK_PATH_SIZE];
    snprintf(path, sizeof path, "%s/.holdfast-%s", parent, zk->base.client_id);
    /* In a transaction, only setting data reports the time. */
    zoo_op_t steps[3];
    zoo_create_op_init(&steps[0], path, "", 0, zk->acl, 0, NULL, 0);
    zoo_set_op_init(&steps[1], path, "", 0, -1, NULL);
    zoo_delete_op_init(&steps[2], path, -1);
    struct zk_request request = {ZK_MULTI, *parent ? parent : "/", .size = 3, .steps = steps};
    hf_status status = hfi_zk_run(zk, &request, 1, NULL, call);
    if (status != HF_OK)
        return status;
    if (request.reply.rc != ZOK)
        return request.reply.rc == ZNONODE ? HF_NOT_FOUND : hfi_zk_refused(zk, &request);
    *unix_ms = request.reply.stat.mtime;
    return HF_OK;
}
