/* Where things are stored. */
#ifndef HOLDFAST_ETCD_KEYS_H
#define HOLDFAST_ETCD_KEYS_H

#include "store/etcd/etcd.h"

/* All the keys that start with `start`. */
struct etcd_span {
    char start[ETCD_KEY_SIZE];
    char end[ETCD_KEY_SIZE];
};

#define ETCD_RECORDS "record/"
#define ETCD_FENCES "fence/"

/* Sets `home` and `locks` from the namespace and the URL's path. */
hf_status hfi_etcd_choose_keys(struct etcd_store *etcd, const char *root);

void hfi_etcd_span(struct etcd_span *span, const char *start);
/* The claims on one name. */
void hfi_etcd_lock_span(const struct etcd_store *etcd, const char *name, struct etcd_span *span);
/* The claims on all the names that start with `prefix`. */
void hfi_etcd_locks_span(const struct etcd_store *etcd, const char *prefix, struct etcd_span *span);

/* These two return `key`. `kind` is ETCD_RECORDS or ETCD_FENCES. */
char *hfi_etcd_claim_key(const struct etcd_store *etcd, const struct hfi_claim *claim,
                         char key[ETCD_KEY_SIZE]);
char *hfi_etcd_record_key(const struct etcd_store *etcd, const char *kind, const char *name,
                          char key[ETCD_KEY_SIZE]);

/* What follows a key's last slash. */
ProtobufCBinaryData hfi_etcd_key_id(const Hfi__KeyValue *kv);

/* Whether a key has a lease, and ends in that lease's id or in a claim's. Any other may be the
 * application's data. */
bool hfi_etcd_looks_like_claim(const Hfi__KeyValue *kv);

/* The name of the lock that a key under `locks` is a claim on; false if it is none. */
bool hfi_etcd_lock_name(const struct etcd_store *etcd, const Hfi__KeyValue *kv,
                        char name[ETCD_KEY_SIZE]);

#endif
