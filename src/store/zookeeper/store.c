/* The ZooKeeper store's URL, its health, and its table of operations. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "store/zookeeper/admin.h"
#include "store/zookeeper/amend.h"
#include "store/zookeeper/batch.h"
#include "store/zookeeper/clock.h"
#include "store/zookeeper/connect.h"
#include "store/zookeeper/identity.h"
#include "store/zookeeper/path.h"
#include "store/zookeeper/record.h"
#include "store/zookeeper/record_keys.h"
#include "store/zookeeper/renew.h"
#include "store/zookeeper/request.h"
#include "store/zookeeper/waiters.h"
#include "store/zookeeper/watch.h"
#include "store/zookeeper/watched.h"

static void close_store(struct hfi_store *store)
{
    struct zk_store *zk = (struct zk_store *)store;
    pthread_mutex_lock(&zk->mutex);
    hfi_zk_disconnect(zk);
    hfi_zk_waiters_clear(zk);
    hfi_zk_watched_clear(zk);
    pthread_mutex_unlock(&zk->mutex);
    pthread_mutex_destroy(&zk->mutex);
}

/* Reaches the quorum, and reads the locks' parent. The server takes any password as some identity,
 * so only a node can refuse a wrong one. */
static hf_status read_top(struct zk_store *zk, enum zk_verb verb, struct zk_reply *reply,
                          struct zk_round_trip *trip, const struct hfi_call *call)
{
    struct zk_request requests[] = {{.verb = ZK_CONFIRM},
                                    {verb, .path = zk->locks[0] ? zk->locks : "/"}};
    hf_status status = hfi_zk_run(zk, requests, 2, trip, call);
    hfi_zk_free_replies(requests, 2);
    *reply = requests[1].reply;
    return status == HF_OK && reply->rc == ZNOAUTH ? hfi_zk_refused(zk, &requests[1]) : status;
}

static hf_status ping(struct hfi_store *store, const struct hfi_call *call)
{
    return read_top((struct zk_store *)store, ZK_GET, &(struct zk_reply){0}, NULL, call);
}

static hf_status diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                          const struct hfi_call *call)
{
    struct zk_store *zk = (struct zk_store *)store;
    struct zk_reply acl;
    struct zk_round_trip trip;
    hf_status status = read_top(zk, ZK_ACL, &acl, &trip, call);
    if (status != HF_OK)
        return status;

    char problem[HFI_MESSAGE_SIZE];
    if (trip.lease_ms != store->lease_ms) {
        snprintf(problem, sizeof problem,
                 "the server clamps the session timeout, so the lease is %" PRId64
                 "ms and not the %" PRId64 "ms asked for",
                 trip.lease_ms, store->lease_ms);
        warn(problem,
             trip.lease_ms < store->lease_ms
                 ? "raise maxSessionTimeout in zoo.cfg, or ask for a shorter lease"
                 : "lower minSessionTimeout in zoo.cfg, or ask for a longer lease",
             arg);
    }
    if (hfi_zk_has_identity(zk) && zk->locks[0] && acl.size & ~(unsigned)ZOO_PERM_READ) {
        snprintf(problem, sizeof problem, "%s can be changed without the URL's credentials",
                 zk->locks);
        warn(problem, "restrict it with setAcl in zkCli.sh, or use a new namespace", arg);
    }
    return HF_OK;
}

static const struct hfi_store_ops ops = {
    .claims_never_expire = true,
    .claims_end_with_process = true,
    .sets_the_lease = true,
    .has_permits = true,
    /* They share one connection, on which a renewal waits behind them. */
    .batches_at_once = 2,
    .close = close_store,
    .ping = ping,
    .claim = hfi_zk_claim,
    .release = hfi_zk_release,
    .renew = hfi_zk_renew,
    .batch = hfi_zk_batch,
    .keep_waiting = hfi_zk_keep_waiting,
    .watch = hfi_zk_watch,
    .unwatch = hfi_zk_unwatch,
    .amend = hfi_zk_amend,
    .inspect = hfi_zk_inspect,
    .list = hfi_zk_list,
    .revoke = hfi_zk_revoke,
    .time = hfi_zk_time,
    .diagnose = diagnose,
    .record_get = hfi_zk_record_get,
    .record_write = hfi_zk_record_write,
    .record_keys = hfi_zk_record_keys,
};

static hf_status choose_layout(struct zk_store *zk)
{
    const char *compat = zk->base.compat;
    if (!compat)
        zk->layout = ZK_NATIVE;
    else if (strcmp(compat, "curator") == 0)
        zk->layout = ZK_CURATOR;
    else if (strcmp(compat, "curator-rw") == 0)
        zk->layout = ZK_CURATOR_RW;
    else
        return hfi_fail(HF_INVALID, "ZooKeeper has no compat=%.32s; use curator or curator-rw",
                        compat);
    return HF_OK;
}

static hf_status choose_paths(struct zk_store *zk, const char *path)
{
    if (*path && hfi_check_name("root", path) != HF_OK)
        return HF_INVALID;
    char root[HF_NAME_MAX + 1];
    char *end = stpcpy(root, path);
    if (end > root && end[-1] == '/')
        end[-1] = '\0';
    if (*root && hfi_zk_check_path("root", root) != HF_OK)
        return HF_INVALID;

    hfi_percent_encode(stpcpy(stpcpy(zk->home, root), "/"), zk->base.space);
    end = stpcpy(zk->locks, zk->layout == ZK_NATIVE ? zk->home : root);
    if (zk->layout == ZK_NATIVE || !zk->base.space_given)
        return HF_OK;
    /* As in Curator, a namespace is a path that comes before every other. */
    stpcpy(stpcpy(end, "/"), zk->base.space);
    return hfi_zk_check_path("namespace", end);
}

static hf_status open_store(struct hfi_store *store, struct hfi_url *url)
{
    struct zk_store *zk = (struct zk_store *)store;
    bool named = url->host_count > 0;
    for (size_t i = 0; i < url->host_count; i++)
        named &= url->hosts[i].name[0] != '\0';
    if (!named)
        return hfi_fail(HF_INVALID, "a host is missing; write zk://host:2181,host:2181/root");
    hf_status status = choose_layout(zk);
    if (status == HF_OK)
        status = choose_paths(zk, url->path);
    if (status == HF_OK)
        status = hfi_zk_open_login(zk, url);
    if (status != HF_OK)
        return status;
    zk->url = url;
    pthread_mutex_init(&zk->mutex, NULL);
    store->ops = &ops;
    return HF_OK;
}

HFI_API const struct hfi_driver hfi_driver_zookeeper = {HF_VERSION, sizeof(struct zk_store),
                                                        open_store};
