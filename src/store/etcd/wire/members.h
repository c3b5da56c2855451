/* The URL's endpoints, and the one that is in use. They are tried in the URL's order, and after a
 * failure from the next one on. */
#ifndef HOLDFAST_ETCD_MEMBERS_H
#define HOLDFAST_ETCD_MEMBERS_H

#include "store/etcd/wire/channel.h"
#include "store/etcd/wire/turn.h"
#include "store/store.h"

enum { HFI_ETCD_PORT = 2379 }; /* unless the URL gives one */

struct hfi_etcd_members {
    struct hfi_store *store;
    struct hfi_tls_client tls;
    struct hfi_host hosts[HFI_URL_MAX_HOSTS];
    size_t count;
    atomic_uint reconnections;

    struct hfi_etcd_turn turn;        /* to connect */
    struct hfi_etcd_channel *channel; /* the latest, or NULL; under the turn's mutex */
    size_t current;                   /* its endpoint; likewise */

    /* For whoever has the turn. */
    size_t next;
    int64_t patience_ms;                /* for one endpoint; it doubles while all are too slow */
    uint64_t cluster_id;                /* 0 until one has said */
    bool in_cluster[HFI_URL_MAX_HOSTS]; /* whether each has given that id */
    bool compared;                      /* no endpoint was found to be of another cluster */
};

/* Takes the URL's hosts and its parameters for TLS. It needs closing even after a failure. */
hf_status hfi_etcd_members_open(struct hfi_etcd_members *members, struct hfi_store *store,
                                struct hfi_url *url);
void hfi_etcd_members_close(struct hfi_etcd_members *members);

/* Gives a reference to a channel that works, and its endpoint, connecting if there is none. */
hf_status hfi_etcd_members_connect(struct hfi_etcd_members *members,
                                   struct hfi_etcd_channel **channel, const struct hfi_host **host,
                                   const struct hfi_call *call);

/* Opens a channel to one endpoint, for the caller alone. */
hf_status hfi_etcd_members_dial(struct hfi_etcd_members *members, size_t index,
                                struct hfi_etcd_channel **channel, const struct hfi_call *call);

/* Fails with HF_INVALID, and says that the two endpoints are not of one cluster. */
hf_status hfi_etcd_members_differ(const struct hfi_etcd_members *members, size_t one, size_t other);

#endif
