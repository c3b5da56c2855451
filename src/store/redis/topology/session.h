/* A connection to a node that has been greeted, and whose server has the expected role. */
#ifndef HOLDFAST_REDIS_SESSION_H
#define HOLDFAST_REDIS_SESSION_H

#include "store/redis/topology/node.h"

struct hfi_redis_session {
    struct hfi_redis_connection *connection;
    struct hfi_redis_greeting greeting;
};

/* If the one host of a URL turns out to be in a Cluster, it notes that in the topology and fails.
 * After any failure, *session is NULL. */
hf_status hfi_redis_session_open(struct hfi_redis_node *node, struct hfi_redis_silence on_silence,
                                 struct hfi_redis_session **session, const struct hfi_call *call);
/* NULL is allowed. */
void hfi_redis_session_close(struct hfi_redis_session *session);

/* Takes the count of replicas from a new session that will write. It can only raise the count. */
hf_status hfi_redis_count_replicas(struct hfi_redis_node *node, struct hfi_redis_session *session,
                                   const struct hfi_call *call);

/* Logs, once, that a server does not list its replicas. */
void hfi_redis_warn_of_unknown_count(struct hfi_redis *redis);

#endif
