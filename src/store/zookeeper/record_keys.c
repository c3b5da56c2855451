#include "store/zookeeper/record_keys.h"

#include <string.h>

#include "base/text.h"
#include "store/zookeeper/path.h"
#include "store/zookeeper/request.h"

static void visit_children(const struct zk_reply *listing, const char *prefix,
                           struct hfi_name_visitor *visitor)
{
    for (size_t i = 0; i < listing->size; i++) {
        char key[3 * HF_NAME_MAX + 1];
        if (strlen(listing->children[i]) >= sizeof key)
            continue;
        stpcpy(key, listing->children[i]);
        if (hfi_percent_decode(key) && strncmp(key, prefix, strlen(prefix)) == 0 &&
            !visitor->visit(visitor, key))
            return;
    }
}

/* ZooKeeper has no pages: a node's children come in one reply. */
hf_status hfi_zk_record_keys(struct hfi_store *store, const char *prefix,
                             struct hfi_name_visitor *visitor)
{
    struct zk_store *zk = (struct zk_store *)store;
    char folder[ZK_PATH_SIZE];
    struct zk_request requests[] = {{.verb = ZK_CONFIRM},
                                    {ZK_CHILDREN, .path = hfi_zk_records_path(zk, folder)}};
    struct hfi_call call = hfi_store_call(store);
    hf_status status = hfi_zk_run(zk, requests, 2, NULL, &call);
    if (status == HF_OK && requests[1].reply.rc == ZNOAUTH)
        status = hfi_zk_refused(zk, &requests[1]);
    if (status == HF_OK)
        visit_children(&requests[1].reply, prefix, visitor);
    hfi_zk_free_replies(requests, 2);
    return status;
}
