/* Extending, changing and ending holds in a peer's table. */
#ifndef HOLDFAST_SQL_PEERS_HOLDS_H
#define HOLDFAST_SQL_PEERS_HOLDS_H

#include "store/sql/peers/rows.h"

/* Sets the times as `assignment` says and the owner to `after`, if the row of `key` is live and its
 * owner is still `before`. */
hf_status hfi_peer_replace(struct hfi_peer_exchange *exchange, const char *key,
                           const struct hfi_owner *before, const struct hfi_owner *after,
                           const char *assignment, int64_t span_ms, bool *replaced);

/* Extends one hold. */
hf_status hfi_peer_extend(struct hfi_peer_exchange *exchange, const char *key,
                          const struct hfi_owner *owner, int64_t lease_ms, bool *extended);

/* The owner as this table takes it. */
void hfi_peer_write_owner(char text[HFI_OWNER_SIZE], const struct hfi_peer_exchange *exchange,
                          const struct hfi_owner *owner);

/* HF_UNSUPPORTED unless the lock is exclusive. */
hf_status hfi_peer_check_mode(const struct hfi_store *store, bool shared);

/* As store/store.h describes them. */
hf_status hfi_peer_renew(struct hfi_store *store, struct hfi_renewal *renewals, size_t count,
                         const struct hfi_call *call);
hf_status hfi_peer_release(struct hfi_store *store, const struct hfi_claim *claim,
                           const struct hfi_call *call);
hf_status hfi_peer_amend(struct hfi_store *store, const struct hfi_claim *claim,
                         const struct hfi_amendment *amendment, const struct hfi_call *call);
hf_status hfi_peer_revoke(struct hfi_store *store, const char *name, int64_t token, bool now,
                          const struct hfi_call *call);

#endif
