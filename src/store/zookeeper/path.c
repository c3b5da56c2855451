#include "store/zookeeper/path.h"

#include <string.h>

#include "base/text.h"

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
