/* The client's one session. The store's mutex guards it, and these functions need that mutex. */
#ifndef HOLDFAST_ZK_SESSION_H
#define HOLDFAST_ZK_SESSION_H

#include "store/zookeeper/lease.h"
#include "store/zookeeper/libzk.h"
#include "store/zookeeper/lookup.h"
#include "store/zookeeper/zk.h"

struct zk_session {
    struct zk_store *zk;
    struct zk_addresses addresses;
    struct zk_lookup lookup;
    zhandle_t *handle;
    struct zk_old_lists old_lists;
    int64_t id; /* 0 until the first handshake */
    struct zk_lease lease;
    bool connected;
    struct hfi_credentials *credentials; /* the latest */
    bool authenticated;                  /* libzookeeper has those */
    bool ending;                         /* nothing more may be sent */
    bool ended;                          /* the monitor has only to be joined */
    hf_status failure;
    char message[HFI_MESSAGE_SIZE]; /* of the failure */

    hfi_time changed;  /* when it last gained or lost its connection */
    hfi_time dialling; /* the next handshake is no earlier than this */
    hfi_time heard;    /* the latest reply, or the start of the wait for one */

    pthread_t monitor;
    struct hfi_parker parker;
    bool idle;               /* the monitor's next look is far off */
    bool heartbeat_pending;  /* a heartbeat awaits its reply */
    hfi_time heartbeat_at;   /* when the latest was sent */
    size_t stamps_pending;   /* writes by hfi_zk_waiters_stamp() that await their replies */
    size_t removals_pending; /* the same for hfi_zk_watched_sweep() */
    bool removal_lost;       /* one of those may not have reached the server */
    ino_t attempt;           /* the socket that libzookeeper was last seen connecting */
    int last_socket;         /* while the handle closes, a copy of its socket; otherwise -1 */
};

/* Sleeps until hfi_zk_session_changed(), `until` or a cancel of the call. It may return early. */
void hfi_zk_await_change(struct zk_store *zk, hfi_time until, const struct hfi_call *call);

void hfi_zk_session_changed(struct zk_store *zk);

#endif
