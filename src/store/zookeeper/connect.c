#include "store/zookeeper/connect.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"
#include "store/zookeeper/identity.h"
#include "store/zookeeper/monitor.h"
#include "store/zookeeper/probe.h"
#include "store/zookeeper/session.h"

enum {
    PROBE_AFTER_MS = 100,   /* a healthy server has answered by then */
    LONGEST_PROBE_MS = 400, /* a session that comes meanwhile goes unnoticed for this long */
    GOODBYE_MS = 250        /* a session that takes longer to close is left to expire */
};

static hf_status start(struct zk_store *zk, const struct hfi_call *call)
{
    struct zk_session *session = calloc(1, sizeof *session);
    if (!session)
        return hfi_no_memory();
    session->zk = zk;
    session->last_socket = -1;
    session->lease.length_ms = zk->base.lease_ms;

    pthread_mutex_unlock(&zk->mutex);
    hf_status status = hfi_zk_resolve(zk->url, &session->addresses, call);
    if (status == HF_OK)
        status = hfi_zk_fetch_credentials(zk, false, &session->credentials, call);
    pthread_mutex_lock(&zk->mutex);
    if (status == HF_OK && !zk->session) {
        status = hfi_thread_start(&session->monitor, "ZooKeeper", hfi_zk_monitor, session);
        if (status == HF_OK) {
            zk->session = session;
            return HF_OK;
        }
    }
    hfi_credentials_free(session->credentials);
    free(session);
    return status;
}

/* Frees a session that has ended, and returns the failure that ended it, if any. */
static hf_status free_session(struct zk_store *zk)
{
    struct zk_session *session = zk->session;
    zk->session = NULL;
    pthread_join(session->monitor, NULL);
    hf_status status = session->failure;
    if (status != HF_OK)
        hfi_set_error("%s", session->message);
    hfi_credentials_free(session->credentials);
    free(session);
    return status;
}

/* One call's search for the reason that it has no session. */
struct probing {
    hfi_time at;
    int64_t patience_ms;
    size_t next; /* address */
    enum zk_finding finding;
};

/* Fails only if every server is plainly down. One that hangs up may have room in a moment. It has
 * not been reached, though, because a forwarder with nothing behind it does the same. */
static hf_status probe(struct zk_store *zk, struct probing *probing, const struct hfi_call *call)
{
    struct zk_addresses addresses = zk->session->addresses;
    pthread_mutex_unlock(&zk->mutex);
    probing->finding = hfi_zk_probe(&addresses, &probing->next, probing->patience_ms, call);
    pthread_mutex_lock(&zk->mutex);
    if (probing->finding >= ZK_ANSWERS)
        hfi_reached(&zk->base);
    bool again = probing->finding == ZK_SILENT && !call->urgent;
    probing->patience_ms = hfi_min(2 * probing->patience_ms, LONGEST_PROBE_MS);
    probing->at = again ? hfi_after(hfi_now(), probing->patience_ms) : HFI_NEVER;
    return probing->finding == ZK_DOWN ? HF_UNAVAILABLE : HF_OK;
}

/* libzookeeper knows of a lost connection or session before its event arrives. Meanwhile a request
 * would fail at once, and so would its second try. */
static bool is_usable(const struct zk_session *session)
{
    return session && session->connected && !session->ending &&
           zoo_state(session->handle) == ZOO_CONNECTED_STATE;
}

hf_status hfi_zk_connect(struct zk_store *zk, const struct hfi_call *call)
{
    struct probing probing = {.patience_ms = PROBE_AFTER_MS, .finding = ZK_SILENT};
    hf_status status = HF_OK;
    while (status == HF_OK && !is_usable(zk->session)) {
        hfi_time now = hfi_now();
        if (probing.at == 0)
            probing.at = hfi_min(hfi_after(now, PROBE_AFTER_MS), now + (call->deadline - now) / 2);
        status = hfi_call_check(call);
        if (status == HF_UNAVAILABLE)
            return hfi_fail(status, "connect: %s", hfi_zk_finding_text(probing.finding));
        if (status != HF_OK)
            return status;

        if (!zk->session)
            status = start(zk, call);
        else if (zk->session->ended)
            status = free_session(zk);
        else if (now >= probing.at)
            status = probe(zk, &probing, call);
        else
            hfi_zk_await_change(zk, hfi_min(probing.at, call->deadline), call);
    }
    return status;
}

void hfi_zk_disconnect(struct zk_store *zk)
{
    struct zk_session *session = zk->session;
    if (!session)
        return;
    session->ending = true;
    hfi_unpark(&session->parker);
    hfi_time limit = hfi_after(hfi_now(), GOODBYE_MS);
    while (!session->ended) {
        bool late = hfi_now() >= limit;
        if (late && session->last_socket >= 0)
            shutdown(session->last_socket, SHUT_RDWR);
        hfi_zk_await_change(zk, late ? hfi_after(hfi_now(), 10) : limit, &(struct hfi_call){0});
    }
    free_session(zk);
}
