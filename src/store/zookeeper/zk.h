/* The ZooKeeper store's state, and its operations. docs/zookeeper.md draws the protocol. */
#ifndef HOLDFAST_ZK_H
#define HOLDFAST_ZK_H

#include <zookeeper/zookeeper.h>

#include "store/store.h"
#include "store/zookeeper/proof.h"

enum { ZK_BASE_SIZE = 512 }; /* for a root as long as a name, and an escaped namespace */

enum { ZK_RECENT_NAMES = 4096 };

enum zk_layout { ZK_NATIVE, ZK_CURATOR, ZK_CURATOR_RW };

struct zk_store {
    struct hfi_store base;
    const struct hfi_url *url;
    enum zk_layout layout;
    char locks[ZK_BASE_SIZE]; /* what comes before a lock's name; may be empty */
    char home[ZK_BASE_SIZE];  /* the namespace's node, which has the records */
    char *credentials;        /* user:password, or NULL */
    const struct ACL_vector *acl;
    atomic_size_t path_bytes;            /* of the claims that this client may have on the server */
    atomic_uint recent[ZK_RECENT_NAMES]; /* hashes of the names that it has claimed */

    /* Guards the rest, and every use of the handle but closing it. */
    pthread_mutex_t mutex;
    struct zk_session *session; /* NULL until a call needs one */
    struct zk_sleeper *sleepers;
    struct zk_flight *flights;
    struct zk_wait *waits;
};

hf_status hfi_zk_claim(struct hfi_store *store, struct hfi_claim *claim, const struct hfi_ask *ask,
                       struct hfi_answer *answer, const struct hfi_call *call);
hf_status hfi_zk_release(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_call *call);
hf_status hfi_zk_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                       const struct hfi_call *call);

hf_status hfi_zk_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                         const struct hfi_call *call);
hf_status hfi_zk_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);
hf_status hfi_zk_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                        const struct hfi_call *call);
hf_status hfi_zk_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);

hf_status hfi_zk_record_get(struct hfi_store *store, const char *key, int64_t fence,
                            hf_record *record, const struct hfi_call *call);
hf_status hfi_zk_record_write(struct hfi_store *store, const struct hfi_record_write *write,
                              int64_t *version, const struct hfi_call *call);

#endif
