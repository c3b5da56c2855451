/* The client's one session, and the thread that keeps it on a server that answers. A session that
 * has expired, or has been cut off for a whole lease, ends; the next call starts another. */
#ifndef HOLDFAST_ZK_SESSION_H
#define HOLDFAST_ZK_SESSION_H

#include "store/zookeeper/driver.h"
#include "store/zookeeper/zk.h"

struct zk_session {
    struct zk_store *zk;
    struct zk_addresses addresses;
    zhandle_t *handle;
    int64_t id; /* 0 until the first handshake */
    struct zk_proof proof;
    bool connected;
    bool authenticated;
    bool ending; /* nothing more may be sent */
    bool ended;  /* the keeper has only to be joined */
    hf_status failure;
    char message[HFI_MESSAGE_SIZE]; /* of the failure */

    hfi_time changed;  /* when it last gained or lost its connection */
    hfi_time dialling; /* the next handshake is no earlier than this */
    hfi_time heard;    /* the latest reply, or the start of the wait for one */

    pthread_t keeper;
    struct hfi_parker parker;
    bool dozing;      /* the keeper's next look is far off */
    bool beating;     /* a heartbeat awaits its reply */
    hfi_time beat_at; /* when the latest was sent */
    ino_t attempt;    /* the socket that the driver was last seen connecting */
    int last_socket;  /* while the handle closes, a copy of its socket; otherwise -1 */
};

/* These need the store's mutex, which they may unlock meanwhile. */

/* Returns once zk->session is connected. */
hf_status hfi_zk_connect(struct zk_store *zk, const struct hfi_call *call);

/* Ends the session, if any, without waiting long for the server. */
void hfi_zk_disconnect(struct zk_store *zk);

/* Wakes the threads in the two calls above. */
void hfi_zk_session_changed(struct zk_store *zk);

/* The keeper's thread, whose argument is the session. */
void *hfi_zk_keep(void *arg);

#endif
