/* One client's Redis store: its settings, and what the layers above have made of them. */
#ifndef HOLDFAST_REDIS_STATE_H
#define HOLDFAST_REDIS_STATE_H

#include "net/transport.h"
#include "store/login.h"

struct hfi_redis_address {
    const char *host; /* or a Unix socket's path */
    int port;         /* 0 for a Unix socket */
};

/* The default of replicas=. */
enum { HFI_REDIS_ALL_ONLINE = -1 };

/* Fits the longest namespace behind a peer's own prefix. */
enum { HFI_REDIS_SPACE_SIZE = 80 };

struct hfi_redis {
    struct hfi_store base;
    struct hfi_login *login;
    struct hfi_login *sentinel_login;
    int64_t database;
    int64_t replicas;
    int64_t restart_wait_ms;
    struct hfi_tls_client tls;
    char peer_space[HFI_REDIS_SPACE_SIZE]; /* base.space, if a layout has added to it */

    atomic_bool replicated; /* some write has needed a replica's acknowledgement */
    atomic_bool uncounted;  /* the log has said that a server does not list its replicas */
    atomic_bool standalone; /* the latest server that was greeted said so */
    atomic_bool sharded;    /* one has refused a script for spanning slots all the same */
    atomic_bool no_blmove;  /* one lacks that command, as Redis 6.0 does */
    struct hfi_redis_topology *topology;
    struct hfi_redis_listener *listener;
    struct hfi_redis_tracker *tracker;
};

static inline struct hfi_redis *hfi_redis_of(struct hfi_store *store)
{
    return (struct hfi_redis *)store;
}

#endif
