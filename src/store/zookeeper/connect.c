#include "store/zookeeper/connect.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/process.h"
#include "store/zookeeper/monitor.h"
#include "store/zookeeper/session.h"

enum {
    PROBE_AFTER_MS = 100, /* a healthy server has answered by then */
    GOODBYE_MS = 250      /* a session that takes longer to close is left to expire */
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
    pthread_mutex_lock(&zk->mutex);
    if (status == HF_OK && !zk->session) {
        status = hfi_thread_start(&session->monitor, "ZooKeeper", hfi_zk_monitor, session);
        if (status == HF_OK) {
            zk->session = session;
            return HF_OK;
        }
    }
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
    free(session);
    return status;
}

static hf_status probe(struct zk_store *zk, const struct hfi_call *call)
{
    struct zk_addresses addresses = zk->session->addresses;
    pthread_mutex_unlock(&zk->mutex);
    hf_status status = hfi_zk_probe(&addresses, call);
    pthread_mutex_lock(&zk->mutex);
    return status;
}

hf_status hfi_zk_connect(struct zk_store *zk, const struct hfi_call *call)
{
    hfi_time probe_at = 0;
    hf_status status = HF_OK;
    while (status == HF_OK && !(zk->session && zk->session->connected && !zk->session->ending)) {
        hfi_time now = hfi_now();
        if (probe_at == 0)
            probe_at = hfi_min(hfi_after(now, PROBE_AFTER_MS), now + (call->deadline - now) / 2);
        status = hfi_call_check(call);
        if (status == HF_UNAVAILABLE)
            return hfi_fail(status, "connect: timed out; no server answers, or none has a quorum");
        if (status != HF_OK)
            return status;

        if (!zk->session) {
            status = start(zk, call);
        } else if (zk->session->ended) {
            status = free_session(zk);
        } else if (now >= probe_at) {
            probe_at = HFI_NEVER;
            status = probe(zk, call);
        } else {
            hfi_zk_await_change(zk, hfi_min(probe_at, call->deadline), call);
        }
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
