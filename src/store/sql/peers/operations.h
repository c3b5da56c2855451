/* The peers' entries in the store's table, as store/store.h describes them. */
#ifndef HOLDFAST_SQL_PEERS_OPERATIONS_H
#define HOLDFAST_SQL_PEERS_OPERATIONS_H

#include "store/store.h"

/* claim.c */

hf_status hfi_peer_claim(struct hfi_store *store, struct hfi_claim *claim,
                         const struct hfi_ask *ask, struct hfi_answer *answer,
                         const struct hfi_call *call);

/* listing.c */

hf_status hfi_peer_inspect(struct hfi_store *store, const char *name, struct hfi_visitor *visitor,
                           const struct hfi_call *call);
hf_status hfi_peer_inspect_many(struct hfi_store *store, const char *const *names, size_t count,
                                bool with_waiters, int64_t *poll_ms, struct hfi_visitor *visitor,
                                const struct hfi_call *call);
hf_status hfi_peer_list(struct hfi_store *store, const char *prefix, struct hfi_visitor *visitor);

/* health.c */

hf_status hfi_peer_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);
hf_status hfi_peer_diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                            const struct hfi_call *call);

#endif
