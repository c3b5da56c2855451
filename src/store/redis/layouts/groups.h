/* Scripts that serve many locks of the native layout. A Cluster lets a script touch only one slot,
 * so unless the server is known to stand alone, the locks are grouped by bucket. All the scripts go
 * as one pipeline. */
#ifndef HOLDFAST_REDIS_GROUPS_H
#define HOLDFAST_REDIS_GROUPS_H

#include "store/redis/layouts/keys.h"
#include "store/redis/topology/request.h"

/* One lock's part in a script. */
struct hfi_redis_member {
    const char *name;
    void *job;        /* the caller's step or renewal */
    int64_t lease_ms; /* that it asks for, or 0 */
    bool failed;      /* the script did not serve it, but a script of its own might */
    bool put_off;     /* the script had done enough */
    bool unsent;      /* nothing left for a server */
};

struct hfi_redis_group_script {
    struct hfi_redis_script script;
    size_t most; /* members in one script, which keeps it near a millisecond */
    /* Adds what follows the members' own keys, and returns how many more keys that has. */
    size_t (*write)(struct hfi_store *store, struct hfi_redis_words *words,
                    struct hfi_redis_member *const *members, size_t count);
    /* Takes a reply that is no error. False if it makes no sense. */
    bool (*read)(struct hfi_store *store, const redisReply *reply,
                 struct hfi_redis_member *const *members, size_t count);
};

/* Members of one name keep their order. If the server refuses a whole script, its members are
 * marked as failed. The call fails only if some script got no usable reply. */
hf_status hfi_redis_run_groups(struct hfi_store *store, const struct hfi_redis_group_script *script,
                               struct hfi_redis_member *members, size_t count, unsigned flags,
                               const struct hfi_call *call);

#endif
