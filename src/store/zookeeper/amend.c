/* The claim may be a handle's, from another session. So its node is found by its id, which is never
 * used twice, and its host, user and pid are read from there. */
#include "store/zookeeper/amend.h"

#include <string.h>

#include "store/zookeeper/claim.h"
#include "store/zookeeper/request.h"

static hf_status check_amendment(const struct zk_store *zk, const struct hfi_amendment *amendment)
{
    if (amendment->lease_ms)
        return hfi_fail(HF_UNSUPPORTED, "a hold on ZooKeeper has its session's lease");
    if (!amendment->share)
        return HF_OK;
    /* A node's mode is in its name, so a downgrade replaces the node. But in this layout the next
     * writer takes the deletion of that node as its grant: see decide.c. */
    if (zk->layout == ZK_NATIVE)
        return hfi_fail(HF_UNSUPPORTED,
                        "on ZooKeeper a hold can be downgraded only with compat=curator-rw");
    return hfi_zk_check_mode(zk, HF_SHARED, amendment->limit);
}

static hf_status find_node(struct zk_store *zk, const struct hfi_claim *claim,
                           char path[ZK_PATH_SIZE], const struct hfi_call *call)
{
    char lock[ZK_PATH_SIZE];
    if (hfi_zk_lock_path(zk, claim->name, lock) != HF_OK)
        return HF_LOST;
    struct zk_request requests[] = {{.verb = ZK_CONFIRM}, {ZK_CHILDREN, .path = lock}};
    hf_status status = hfi_zk_run(zk, requests, 2, NULL, call);
    if (status != HF_OK)
        return status;
    const struct zk_reply *listing = &requests[1].reply;
    const char *node = hfi_zk_find_node(claim, listing->children, listing->size);
    if (node)
        hfi_zk_join(path, lock, node);
    else
        status = listing->rc == ZNOAUTH ? hfi_zk_refused(zk, &requests[1]) : HF_LOST;
    hfi_zk_free_replies(requests, 2);
    return status;
}

/* HF_CONFLICT if another request changed the node after it was found. */
static hf_status run_on_node(struct zk_store *zk, struct zk_request *request,
                             const struct hfi_call *call)
{
    hf_status status = hfi_zk_run(zk, request, 1, NULL, call);
    if (status != HF_OK || request->reply.rc == ZOK)
        return status;
    return request->reply.rc == ZNOAUTH ? hfi_zk_refused(zk, request) : HF_CONFLICT;
}

static hf_status rewrite_node(struct zk_store *zk, const char *path, struct zk_reply *read,
                              const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    hf_claim_info holder = {.host = "", .user = ""};
    if (read->value)
        hfi_zk_parse_description(&(struct zk_place){0}, read->value, read->size, &holder);
    if (amendment->label)
        holder.label = amendment->label;
    char data[ZK_DESCRIPTION_SIZE];
    int size = (int)hfi_zk_write_description(&holder, data);

    zoo_op_t steps[2];
    struct zk_request write = {ZK_MULTI, path, .steps = steps};
    char reader[ZK_PATH_SIZE];
    stpcpy(reader, path);
    if (amendment->share && hfi_zk_rename_as_reader(reader)) {
        zoo_create_op_init(&steps[write.size++], reader, data, size, zk->acl, ZOO_EPHEMERAL, NULL,
                           0);
        zoo_delete_op_init(&steps[write.size++], path, read->stat.version);
    } else if (amendment->label) {
        zoo_set_op_init(&steps[write.size++], path, data, size, read->stat.version, NULL);
    }
    return write.size > 0 ? run_on_node(zk, &write, call) : HF_OK;
}

static hf_status attempt(struct zk_store *zk, const struct hfi_claim *claim,
                         const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    char path[ZK_PATH_SIZE];
    struct zk_request read = {ZK_GET, .path = path};
    hf_status status = find_node(zk, claim, path, call);
    if (status == HF_OK)
        status = run_on_node(zk, &read, call);
    if (status == HF_OK)
        status = rewrite_node(zk, path, &read.reply, amendment, call);
    hfi_zk_free_replies(&read, 1);
    return status;
}

hf_status hfi_zk_amend(struct hfi_store *store, const struct hfi_claim *claim,
                       const struct hfi_amendment *amendment, const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    hf_status status = check_amendment(zk, amendment);
    if (status != HF_OK)
        return status;
    while ((status = attempt(zk, claim, amendment, call)) == HF_CONFLICT)
        continue;
    return status;
}
