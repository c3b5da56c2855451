/* A claim as it is stored: one key, whatever its permits. Its value is
 *
 *   holdfast1 MODE LIMIT PERMITS STATE GRANTED_MS PID HOST USER LABEL
 *
 * Any other value under a lock's name is a peer's claim, and counts as exclusive. */
#ifndef HOLDFAST_ETCD_ENTRY_H
#define HOLDFAST_ETCD_ENTRY_H

#include "store/etcd/kv.h"

enum { ETCD_VALUE_SIZE = 1024 };

/* It borrows from the reply that it was read from. */
struct etcd_entry {
    const Hfi__KeyValue *kv;
    bool ours; /* holdfast wrote it */
    hf_mode mode;
    uint32_t limit;
    uint32_t permits;
    bool revoked;
    bool moving;        /* to another lease: see own_lease.h */
    int64_t granted_ms; /* on its holder's wall clock, and only for showing; 0 until it is known */
    int64_t pid;
    ProtobufCBinaryData host, user, label;
};

struct etcd_entry hfi_etcd_entry_parse(const Hfi__KeyValue *kv);
/* The entry of a claim that is not stored yet. */
struct etcd_entry hfi_etcd_entry_of(const struct hfi_claim *claim);
ProtobufCBinaryData hfi_etcd_entry_format(const struct etcd_entry *entry,
                                          char value[ETCD_VALUE_SIZE]);

/* A token is the revision that created the key, times this. The rest are for its cohort. */
static inline int64_t hfi_etcd_tokens_per_key(const struct etcd_store *etcd)
{
    return etcd->compat ? 1 : 64;
}

/* 0 for a revision that is out of range. */
int64_t hfi_etcd_token(const struct etcd_store *etcd, int64_t revision);

/* Judges the reply to a read of a claim's key: it is HFI_RENEWAL_EXTENDED, with *entry, if the
 * claim is there with this token and has not been broken. */
enum hfi_renewal_result hfi_etcd_entry_find(const struct etcd_store *etcd,
                                            const Hfi__RangeResponse *reply, int64_t token,
                                            struct etcd_entry *entry);

/* A transaction that stores an entry on a lease, unless its key has changed since it was read. */
struct etcd_rewrite {
    struct etcd_txn txn;
    Hfi__PutRequest put;
    char value[ETCD_VALUE_SIZE];
};

void hfi_etcd_rewrite_init(struct etcd_rewrite *rewrite, const struct etcd_entry *entry,
                           int64_t lease);
hf_status hfi_etcd_rewrite(struct etcd_op *op, const struct etcd_entry *entry, int64_t lease,
                           bool *succeeded);

/* This host's wall clock, for granted_ms. */
int64_t hfi_etcd_wall_ms(void);

#endif
