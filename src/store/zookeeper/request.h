/* Making requests within a deadline, connecting first if need be. */
#ifndef HOLDFAST_ZK_REQUEST_H
#define HOLDFAST_ZK_REQUEST_H

#include "store/zookeeper/pipeline.h"

/* HF_OK means that the server answered each request, perhaps with an error in its `rc`. The caller
 * then frees the replies that have a value or children. `trip` may be NULL. */
hf_status hfi_zk_run(struct zk_store *zk, struct zk_request *requests, size_t count,
                     struct zk_round_trip *trip, const struct hfi_call *call);

/* The two halves of hfi_zk_run(), for requests that must not fail each other. The first fails only
 * if the call ends or there is no session. The second fails for a reply that is not an answer. */
hf_status hfi_zk_send(struct zk_store *zk, struct zk_request *requests, size_t count,
                      struct zk_round_trip *trip, const struct hfi_call *call);
hf_status hfi_zk_check_replies(const struct zk_store *zk, const struct zk_request *requests,
                               size_t count);

/* Words the error in a request's reply. */
hf_status hfi_zk_refused(const struct zk_store *zk, const struct zk_request *request);

/* Whether the session's latest write is too old to base a grant on. */
bool hfi_zk_needs_confirming(struct zk_store *zk);

#endif
