/* The ZooKeeper store's state. docs/zookeeper.md draws the protocol. */
#ifndef HOLDFAST_ZK_H
#define HOLDFAST_ZK_H

#include <zookeeper/zookeeper.h>

#include "store/login.h"

enum { ZK_BASE_SIZE = 512 }; /* for a root as long as a name, and an escaped namespace */

enum { ZK_RECENT_NAMES = 4096, ZK_WAITER_BUCKETS = 1024 };

enum zk_layout { ZK_NATIVE, ZK_CURATOR, ZK_CURATOR_RW };

struct zk_store {
    struct hfi_store base;
    const struct hfi_url *url;
    enum zk_layout layout;
    char locks[ZK_BASE_SIZE]; /* what comes before a lock's name; may be empty */
    char home[ZK_BASE_SIZE];  /* the namespace's node, which has the records */
    struct hfi_login *login;
    const struct ACL_vector *_Atomic acl; /* for new nodes */
    atomic_size_t path_bytes;            /* of the claims that this client may have on the server */
    atomic_uint recent[ZK_RECENT_NAMES]; /* hashes of the names that it has claimed */

    /* Guards the rest, and every use of the handle but closing it. */
    pthread_mutex_t mutex;
    struct zk_session *session;    /* NULL until a call needs one */
    unsigned identities;           /* how many were added to sessions after a refusal */
    struct zk_sleeper *sleepers;   /* threads that wait for the session to change */
    struct zk_pipeline *pipelines; /* that await replies */
    struct zk_waiters {
        size_t count;
        struct zk_waiter *by_id[ZK_WAITER_BUCKETS];
        struct zk_waiter *by_watched[ZK_WAITER_BUCKETS]; /* those whose watch has yet to fire */
        struct zk_waiter *granted;                       /* to be stamped, earliest first */
    } waiters;
    struct zk_watched *watched; /* the locks that hf_watch() follows */
    size_t watch_bytes;         /* about what their watches take on the wire */
    bool watches_to_sweep;      /* some of them have been removed */
};

static inline bool hfi_zk_has_identity(const struct zk_store *zk)
{
    return zk->acl != &ZOO_OPEN_ACL_UNSAFE;
}

#endif
