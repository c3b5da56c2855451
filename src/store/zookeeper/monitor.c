#include "store/zookeeper/monitor.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fork_gate.h"
#include "store/zookeeper/identity.h"
#include "store/zookeeper/pipeline.h"
#include "store/zookeeper/session.h"
#include "store/zookeeper/waiters.h"
#include "store/zookeeper/watched.h"

enum { TICK_MS = 50, IDLE_MS = 1000, LEAST_PATIENCE_MS = 300, DRAIN_MS = 100 };

static void hang_up(struct zk_session *session)
{
    int copy = hfi_zk_copy_socket(session->handle, &session->addresses);
    if (copy >= 0) {
        shutdown(copy, SHUT_RDWR);
        close(copy);
    }
}

/* Restarts the wait for an answer if libzookeeper has a new socket. */
static void notice_socket(struct zk_session *session, hfi_time now)
{
    int copy = hfi_zk_copy_socket(session->handle, &session->addresses);
    struct stat info;
    if (copy < 0 || fstat(copy, &info) != 0)
        info.st_ino = 0;
    if (copy >= 0)
        close(copy);
    if (info.st_ino != session->attempt)
        session->heard = now;
    session->attempt = info.st_ino;
}

static void on_connected(struct zk_session *session)
{
    struct hfi_store *store = &session->zk->base;
    hfi_zk_authenticate(session);
    notice_socket(session, hfi_now());
    session->id = zoo_client_id(session->handle)->client_id;
    session->lease.length_ms = hfi_max(zoo_recv_timeout(session->handle), 1);
    session->lease.dialled = session->dialling;
    session->heartbeat_at = 0;
    hfi_reached(store);
    hfi_reconnected(store);
}

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context)
{
    (void)handle;
    struct zk_session *session = context;
    struct zk_store *zk = session->zk;
    pthread_mutex_lock(&zk->mutex);
    if (type != ZOO_SESSION_EVENT) {
        hfi_zk_waiters_notify(zk, path ? path : "", type == ZOO_DELETED_EVENT);
        hfi_zk_watched_notify(zk, path ? path : "", type);
    } else if (!session->ending) {
        bool resumed = session->id != 0;
        session->connected = state == ZOO_CONNECTED_STATE;
        session->ending = state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE;
        session->changed = session->heard = hfi_now();
        if (session->connected)
            on_connected(session);
        else
            hfi_log(&zk->base, HF_LOG_INFO, "%s: %s", zk->url->shown,
                    session->ending ? "the session has ended" : "disconnected");
        if (state == ZOO_AUTH_FAILED_STATE) {
            session->failure = hfi_fail(HF_DENIED, "the server refused the credentials");
            hfi_save_error(session->message);
        }
        if (session->connected && resumed)
            hfi_wake_name(&zk->base, NULL);
        if (resumed)
            hfi_zk_watched_reset(zk);
        hfi_unpark(&session->parker);
        hfi_zk_session_changed(zk);
    }
    pthread_mutex_unlock(&zk->mutex);
}

static void on_heartbeat(int rc, const char *value, int size, const struct Stat *stat,
                         const void *data)
{
    (void)value, (void)stat;
    struct zk_session *session = (struct zk_session *)data;
    pthread_mutex_lock(&session->zk->mutex);
    session->heartbeat_pending = false;
    if (hfi_zk_answered(rc)) {
        session->heard = hfi_now();
        session->lease.standalone = rc == ZOK && size <= 0;
        hfi_zk_lease_add(&session->lease,
                         (struct zk_exchange){session->heartbeat_at, session->heard}, false);
    }
    pthread_mutex_unlock(&session->zk->mutex);
}

/* Reads the list of the ensemble's members, which is empty on a standalone server. Without a
 * connection, any request ends libzookeeper's rest. */
static void send_heartbeat(struct zk_session *session, hfi_time now)
{
    if (session->connected && !session->zk->pipelines)
        session->heard = now;
    session->heartbeat_at = now;
    session->heartbeat_pending =
        zoo_aget(session->handle, "/zookeeper/config", 0, on_heartbeat, session) == ZOK;
}

/* How long a server may keep silent. With others to try, or a name that may lead elsewhere by now,
 * a hold must have time to move. */
static int64_t patience_ms(const struct zk_session *session)
{
    int64_t ms = session->zk->base.timeout_ms;
    if (session->addresses.count > 1 || (session->addresses.named && session->connected))
        ms = hfi_min(session->connected ? ms : ms / 4, session->lease.length_ms / 3);
    return hfi_max(ms, LEAST_PATIENCE_MS);
}

/* Returns the time of the next look. */
static hfi_time check_connected(struct zk_session *session, hfi_time now)
{
    int64_t heartbeat_ms = hfi_zk_lease_heartbeat_ms(&session->lease);
    bool due = !session->lease.standalone && now >= hfi_after(session->heartbeat_at, heartbeat_ms);
    if (!session->heartbeat_pending && (due || session->heartbeat_at == 0))
        send_heartbeat(session, now);
    hfi_zk_watched_sweep(session);
    session->idle = !hfi_zk_waiters_stamp(session, now);
    hfi_time next = hfi_after(now, session->idle ? hfi_min(heartbeat_ms, IDLE_MS) : TICK_MS);
    hfi_time next_heartbeat = hfi_after(session->heartbeat_at, heartbeat_ms);
    return next_heartbeat > now ? hfi_min(next, next_heartbeat) : next;
}

static void follow_names(struct zk_session *session, hfi_time now)
{
    struct zk_lookup *lookup = &session->lookup;
    if (hfi_zk_lookup_step(lookup, &session->addresses, now) &&
        hfi_zk_set_servers(session->handle, &lookup->found, &session->old_lists)) {
        hfi_log(&session->zk->base, HF_LOG_INFO, "%s: a host has a new address",
                session->zk->url->shown);
        hang_up(session); /* it may be waiting for an old one */
        session->addresses = lookup->found;
    }
}

static hfi_time check_disconnected(struct zk_session *session, hfi_time now)
{
    int state = zoo_state(session->handle);
    if (state != ZOO_CONNECTED_STATE && state != ZOO_ASSOCIATING_STATE)
        session->dialling = now;
    follow_names(session, now);
    notice_socket(session, now);
    hfi_zk_authenticate(session);
    if (!session->heartbeat_pending && now >= hfi_after(session->changed, TICK_MS))
        send_heartbeat(session, now);
    /* Its holds are lost by now. The servers may have come back empty, and then
     * libzookeeper would never hear that the session has expired. */
    int64_t most_ms = hfi_max(session->lease.length_ms, session->zk->base.timeout_ms);
    session->ending = now >= hfi_after(session->changed, most_ms);
    return session->ending ? now : hfi_after(now, TICK_MS);
}

static void watch_over(struct zk_session *session)
{
    struct zk_store *zk = session->zk;
    while (!session->ending) {
        hfi_time now = hfi_now();
        hfi_time next =
            session->connected ? check_connected(session, now) : check_disconnected(session, now);
        bool expecting = !session->connected || session->heartbeat_pending || zk->pipelines;
        if (expecting && now >= hfi_after(session->heard, patience_ms(session))) {
            hang_up(session);
            session->heard = now;
        }
        unsigned section = session->connected ? hfi_suspend_section() : 0;
        hfi_park(&session->parker, &zk->mutex, next);
        hfi_resume_section(section);
        /* Time for which this process stood still is not the server's silence. */
        if (hfi_now() > hfi_after(next, LEAST_PATIENCE_MS / 2))
            session->heard = hfi_now();
    }
}

static void close_handle(struct zk_session *session)
{
    struct zk_store *zk = session->zk;
    /* libzookeeper leaks the requests that it still has when it closes. */
    hfi_time start = hfi_now();
    while ((zk->pipelines || session->heartbeat_pending || session->stamps_pending > 0 ||
            session->removals_pending > 0) &&
           hfi_now() < hfi_after(start, 2 * (int64_t)DRAIN_MS)) {
        if (!session->connected || hfi_now() >= hfi_after(start, DRAIN_MS))
            hang_up(session);
        hfi_park(&session->parker, &zk->mutex, hfi_after(hfi_now(), 1));
    }
    session->last_socket = hfi_zk_copy_socket(session->handle, &session->addresses);
    pthread_mutex_unlock(&zk->mutex);
    zookeeper_close(session->handle);
    hfi_zk_free_old_lists(&session->old_lists);
    pthread_mutex_lock(&zk->mutex);
    if (session->last_socket >= 0)
        close(session->last_socket);
    session->last_socket = -1;
    hfi_zk_fail_pipelines(zk);
    hfi_reconnected(&zk->base);
    hfi_wake_name(&zk->base, NULL);
    hfi_zk_watched_reset(zk);
}

void *hfi_zk_monitor(void *arg)
{
    struct zk_session *session = arg;
    struct zk_store *zk = session->zk;
    /* While it dials or closes, libzookeeper's thread locks the C library's resolver and time zone.
     * So this thread is in a section, except while it sleeps with a connection. */
    hfi_hold_forks();
    pthread_mutex_lock(&zk->mutex);
    session->changed = session->dialling = session->heard = hfi_now();
    session->lookup = (struct zk_lookup){.zk = zk, .ended = hfi_now()};
    session->failure = hfi_zk_new_handle(&session->addresses, zk->base.lease_ms, on_event, session,
                                         &session->handle);
    if (session->failure == HF_OK) {
        watch_over(session);
        close_handle(session);
        hfi_zk_lookup_end(&session->lookup);
    } else {
        hfi_save_error(session->message);
    }
    session->ending = session->ended = true;
    hfi_zk_session_changed(zk);
    pthread_mutex_unlock(&zk->mutex);
    hfi_allow_forks();
    return NULL;
}
