/* The etcd store's state. docs/etcd.md has the layout and the protocol. */
#ifndef HOLDFAST_ETCD_H
#define HOLDFAST_ETCD_H

#include "store/etcd/wire/wire.h"

/* Room for a root, an escaped namespace, an escaped name and an id. */
enum { ETCD_KEY_SIZE = 2048 };

struct etcd_store {
    struct hfi_store base;
    struct hfi_etcd_wire *wire;
    bool compat;               /* the layout of concurrency.Mutex */
    char home[ETCD_KEY_SIZE];  /* what the namespace's keys start with */
    char locks[ETCD_KEY_SIZE]; /* what comes before a lock's name */
    struct etcd_leases *leases;
    struct etcd_tenants *tenants;
    struct etcd_listener *listener;
    struct etcd_clock *clock;
};

/* One operation of the store, which may take several requests. */
struct etcd_op {
    struct etcd_store *etcd;
    const struct hfi_call *call;
    enum hfi_etcd_error error; /* of its latest request */
    bool in_doubt;             /* that request may have applied unheard, or may yet */
};

static inline struct etcd_op hfi_etcd_op(struct hfi_store *store, const struct hfi_call *call)
{
    return (struct etcd_op){.etcd = (struct etcd_store *)store, .call = call};
}

#endif
