/* Requests that keep a deadline. Those sent together cost one round trip, and run in order. */
#ifndef HOLDFAST_ZK_REQUEST_H
#define HOLDFAST_ZK_REQUEST_H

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

enum { ZK_STEPS_MAX = 3 };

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
    bool watch;            /* for ZK_GET and ZK_CHILDREN */
    const zoo_op_t *steps; /* for ZK_MULTI */
    struct zk_reply reply;
};

/* The session that the requests went to, and how long it certainly lasts. */
struct zk_receipt {
    bool sent; /* false if the server cannot have seen any of them */
    int64_t session;
    int64_t lease_ms;
    hfi_time since;
};

/* HF_OK means that the server answered each request, perhaps with an error in its `rc`. The caller
 * then frees the replies that have a value or children. `receipt` may be NULL. */
hf_status hfi_zk_run(struct zk_store *zk, struct zk_request *requests, size_t count,
                     struct zk_receipt *receipt, const struct hfi_call *call);

void hfi_zk_free_replies(struct zk_request *requests, size_t count);

/* Words the error in a request's reply. */
hf_status hfi_zk_refused(const struct zk_store *zk, const struct zk_request *request);

/* Whether the session's latest write is too old to base a grant on. */
bool hfi_zk_needs_confirming(struct zk_store *zk);

/* Whether a result is the server's verdict on a request, and not a failure to get one. */
bool hfi_zk_answered(int rc);

/* Ends the requests that a closed handle left unanswered. Call with the mutex held. */
void hfi_zk_fail_flights(struct zk_store *zk);

#endif
