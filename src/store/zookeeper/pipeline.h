/* Requests that are sent together. They cost one round trip, and the server runs them in order. */
#ifndef HOLDFAST_ZK_PIPELINE_H
#define HOLDFAST_ZK_PIPELINE_H

#include "store/zookeeper/zk.h"

enum zk_verb {
    ZK_SKIP, /* sends nothing, and succeeds */
    ZK_EXISTS,
    ZK_GET,
    ZK_CHILDREN,
    ZK_ACL,     /* `size` comes back as the permissions that everyone has */
    ZK_CONFIRM, /* a write that changes nothing: later reads see all that was committed before */
    ZK_CREATE,
    ZK_DELETE,
    ZK_MULTI,
};

enum { ZK_MULTI_MAX = HF_PERMITS_MAX }; /* steps in one transaction */

enum { ZK_NO_MEMORY = 1 }; /* an `rc` beside libzookeeper's, which are not positive */

struct zk_reply {
    int rc;
    struct Stat stat; /* of ZK_MULTI, that of the step that sets data */
    char *value;      /* the data, or the path created; followed by a NUL */
    char **children;
    size_t size; /* of `value` or `children` */
};

struct zk_request {
    enum zk_verb verb;
    const char *path;
    const char *data;
    size_t size;           /* of `data` or `steps` */
    int mode;              /* for ZK_CREATE */
    bool watch;            /* for ZK_EXISTS, ZK_GET and ZK_CHILDREN */
    const zoo_op_t *steps; /* for ZK_MULTI */
    struct zk_reply reply;
};

/* The session that the requests went to, and how long it certainly lasts. */
struct zk_round_trip {
    bool sent; /* false if the server cannot have seen any of them */
    int64_t session;
    int64_t lease_ms;
    hfi_time since;
};

void hfi_zk_free_replies(struct zk_request *requests, size_t count);

/* Whether a result is the server's verdict on a request, and not a failure to get one. */
bool hfi_zk_answered(int rc);

/* These need the store's mutex. */

/* Sends the requests on the session, which must be connected, and unlocks the mutex until each has
 * its reply. A reply may be an error, such as the loss of the connection. */
hf_status hfi_zk_pipeline(struct zk_store *zk, struct zk_request *requests, size_t count,
                          struct zk_round_trip *trip, const struct hfi_call *call);

/* Ends the requests that a closed handle left unanswered. */
void hfi_zk_fail_pipelines(struct zk_store *zk);

#endif
