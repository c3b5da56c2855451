#include "store/zookeeper/admin.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/text.h"
#include "store/zookeeper/page.h"

enum { PAGE_SIZE = 256 };

static hf_status read_one(struct zk_page *page, struct hfi_store *store, const char *name,
                          const struct hfi_call *call)
{
    hf_status status = hfi_zk_page_init(page, store, 1);
    if (status == HF_OK)
        status = hfi_zk_page_add(page, name);
    return status == HF_OK ? hfi_zk_page_read(page, true, call) : status;
}

hf_status hfi_zk_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                         const struct hfi_call *call)
{
    struct zk_page page;
    hf_status status = read_one(&page, store, name, call);
    if (status == HF_OK)
        status = hfi_zk_page_show(&page, page.locks, visitor, call);
    hfi_zk_page_free(&page);
    return status;
}

/* The application's own nodes may be named like claims, as block-0000000001 is, but a claim is
 * ephemeral. One that this user may not read is known only by the id in its name. */
static bool is_claim(const struct zk_place *place, const struct zk_reply *read)
{
    char id[HFI_CLAIM_ID_LENGTH + 1];
    return read->rc == ZOK ? read->stat.ephemeralOwner != 0
                           : place->kazoo || hfi_zk_node_id(place->node, id);
}

static hf_status delete_holders(struct zk_store *zk, const struct zk_lock *lock, int64_t token,
                                const struct hfi_call *call)
{
    size_t holders = hfi_zk_holders(&lock->queue);
    hfi_zk_free_replies(lock->reads, holders);
    int64_t zxid = token / hfi_zk_tokens_per_node(zk->layout);
    for (size_t i = 0; i < holders; i++) {
        struct zk_request *read = &lock->reads[i];
        read->verb = token == 0 || zxid == read->reply.stat.czxid ? ZK_DELETE : ZK_SKIP;
        if (read->verb == ZK_DELETE && !is_claim(&lock->queue.places[i], &read->reply))
            return hfi_fail(HF_INVALID,
                            "%s is not known to be ephemeral, so it may be data and not a claim; "
                            "if it is a claim, delete it with zkCli.sh",
                            read->path);
    }
    hf_status status = holders ? hfi_zk_run(zk, lock->reads, holders, NULL, call) : HF_OK;
    if (status != HF_OK)
        return status;
    status = HF_NOT_FOUND;
    for (size_t i = 0; i < holders; i++) {
        if (lock->reads[i].reply.rc == ZNOAUTH)
            return hfi_zk_refused(zk, &lock->reads[i]);
        if (lock->reads[i].verb == ZK_DELETE && lock->reads[i].reply.rc == ZOK)
            status = HF_OK;
    }
    return status;
}

hf_status hfi_zk_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                        const struct hfi_call *call)
{
    if (!now)
        return hfi_fail(HF_UNSUPPORTED, "ZooKeeper can only break a lock at once (--now, or "
                                        "HF_BREAK_NOW), while its holder may still be at work");
    struct zk_page page;
    hf_status status = read_one(&page, store, name, call);
    if (status == HF_OK)
        status = delete_holders(page.zk, page.locks, token, call);
    hfi_zk_page_free(&page);
    return status;
}

/* The names that a listing has yet to read. Where names are paths, reading one may find more. */
struct walk {
    struct zk_page page;
    const char *prefix;
    struct pending {
        struct pending *next;
        char name[];
    } * pending;
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Whether a child of the node for `parent` is a wanted lock, or leads to one. */
static bool name_child(const struct walk *walk, const char *parent, const char *child,
                       char name[ZK_PATH_SIZE])
{
    const struct zk_store *zk = walk->page.zk;
    if (strlen(child) > (size_t)3 * HF_NAME_MAX)
        return false;
    if (zk->layout == ZK_NATIVE) {
        stpcpy(name, child);
        return *child != '.' && hfi_percent_decode(name) && starts_with(name, walk->prefix) &&
               hfi_check_name("name", name) == HF_OK;
    }
    char path[ZK_PATH_SIZE];
    hfi_zk_join(name, parent, child);
    return (starts_with(name, walk->prefix) || starts_with(walk->prefix, name)) &&
           !hfi_zk_parse_place(child, &(struct zk_place){0}) &&
           hfi_check_name("name", name) == HF_OK && hfi_zk_lock_path(zk, name, path) == HF_OK &&
           strcmp(path, zk->home) != 0;
}

static hf_status add_children(struct walk *walk, const char *parent, const struct zk_reply *listing)
{
    for (size_t i = 0; i < listing->size; i++) {
        char name[ZK_PATH_SIZE];
        if (!name_child(walk, parent, listing->children[i], name))
            continue;
        struct pending *pending = malloc(sizeof *pending + strlen(name) + 1);
        if (!pending)
            return hfi_no_memory();
        stpcpy(pending->name, name);
        LL_PREPEND(walk->pending, pending);
    }
    return HF_OK;
}

static void drop_first(struct walk *walk)
{
    struct pending *first = walk->pending;
    walk->pending = first->next;
    free(first);
}

static hf_status visit_page(struct walk *walk, struct hfi_visitor *visitor)
{
    struct zk_page *page = &walk->page;
    hf_status status = HF_OK;
    for (; walk->pending && page->count < PAGE_SIZE && status == HF_OK; drop_first(walk))
        status = hfi_zk_page_add(page, walk->pending->name);
    struct hfi_call call = hfi_store_call(&page->zk->base);
    if (status == HF_OK)
        status = hfi_zk_page_read(page, false, &call);
    for (size_t i = 0; i < page->count && status == HF_OK && !page->visitor_done; i++) {
        const struct zk_lock *lock = &page->locks[i];
        if (page->zk->layout != ZK_NATIVE)
            status = add_children(walk, lock->name, &page->listings[i + 1].reply);
        if (status == HF_OK && starts_with(lock->name, walk->prefix))
            status = hfi_zk_page_show(page, lock, visitor, &call);
    }
    hfi_zk_page_clear(page);
    return status;
}

hf_status hfi_zk_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor)
{
    struct zk_store *zk = (struct zk_store *)store;
    struct walk walk = {.prefix = prefix};
    struct hfi_call call = hfi_store_call(store);
    struct zk_request top[] = {{.verb = ZK_CONFIRM},
                               {ZK_CHILDREN, .path = zk->locks[0] ? zk->locks : "/"}};
    hf_status status = hfi_zk_page_init(&walk.page, store, PAGE_SIZE);
    if (status == HF_OK)
        status = hfi_zk_run(zk, top, 2, NULL, &call);
    if (status == HF_OK)
        status = top[1].reply.rc == ZNOAUTH ? hfi_zk_refused(zk, &top[1])
                                            : add_children(&walk, "", &top[1].reply);
    hfi_zk_free_replies(top, 2);
    while (status == HF_OK && walk.pending && !walk.page.visitor_done)
        status = visit_page(&walk, visitor);
    while (walk.pending)
        drop_first(&walk);
    hfi_zk_page_free(&walk.page);
    return status;
}
