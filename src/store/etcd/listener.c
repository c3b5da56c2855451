#include "store/etcd/listener.h"

#include <stdlib.h>

#include "base/process.h"
#include "store/etcd/watches.h"

enum {
    PRUNE_MS = 1000,
    LONGEST_PAUSE_MS = 500,
    STEADY_MS = 2000,      /* a stream that lasted this long is replaced at once */
    WATCHED_POLL_MS = 5000 /* the look that this leaves finds a server that has gone silent */
};

struct etcd_listener {
    pthread_mutex_t mutex;
    struct etcd_watches watches;
    hf_cancel *stop; /* NULL until the thread has started */
    pthread_t thread;
    struct hfi_parker parker; /* for while it has neither a stream nor a watch */
};

struct etcd_listener *hfi_etcd_listener_new(struct etcd_store *etcd)
{
    struct etcd_listener *listener = calloc(1, sizeof *listener);
    if (listener) {
        pthread_mutex_init(&listener->mutex, NULL);
        listener->watches.etcd = etcd;
    }
    return listener;
}

void hfi_etcd_listener_free(struct etcd_listener *listener)
{
    if (!listener)
        return;
    if (listener->stop) {
        hf_cancel_fire(listener->stop);
        pthread_join(listener->thread, NULL);
        hf_cancel_free(listener->stop);
    }
    hfi_etcd_watches_clear(&listener->watches);
    pthread_mutex_destroy(&listener->mutex);
    free(listener);
}

/* Returns when the stream is of no more use. Needs the mutex, and unlocks it meanwhile. */
static void listen_to(struct etcd_listener *listener, struct hfi_etcd_stream *stream)
{
    struct etcd_watches *watches = &listener->watches;
    hfi_etcd_watches_use(watches, stream);
    hfi_time prune_at = hfi_after(hfi_now(), PRUNE_MS);
    for (bool works = true; works;) {
        /* A new watch brings a response, which ends an endless wait. */
        struct hfi_call call = {.deadline = watches->by_id ? prune_at : HFI_NEVER,
                                .cancel = listener->stop};
        Hfi__WatchResponse *response = NULL;
        pthread_mutex_unlock(&listener->mutex);
        works = hfi_etcd_stream_receive(stream, &response, &call) == HF_OK;
        pthread_mutex_lock(&listener->mutex);
        if (response)
            works = hfi_etcd_watches_hear(watches, response);
        hfi_etcd_free(response);
        if (hfi_now() >= prune_at) {
            hfi_etcd_watches_prune(watches);
            prune_at = hfi_after(hfi_now(), PRUNE_MS);
        }
    }
    hfi_etcd_watches_use(watches, NULL);
}

static void *run(void *arg)
{
    struct etcd_listener *listener = arg;
    struct etcd_store *etcd = listener->watches.etcd;
    unsigned failures = 0;
    pthread_mutex_lock(&listener->mutex);
    while (!hfi_cancelled(listener->stop)) {
        hfi_etcd_watches_prune(&listener->watches);
        if (!listener->watches.by_id) {
            hfi_park(&listener->parker, &listener->mutex, HFI_NEVER);
            continue;
        }
        pthread_mutex_unlock(&listener->mutex);
        struct hfi_call call = hfi_store_own_call(&etcd->base, listener->stop);
        if (failures > 0)
            hfi_back_off(failures + 2, LONGEST_PAUSE_MS, &call);
        struct hfi_etcd_stream *stream = NULL;
        hf_status status = hfi_etcd_stream_open(etcd->wire, &stream, &call);
        hfi_time opened = hfi_now();
        pthread_mutex_lock(&listener->mutex);
        if (status == HF_OK) {
            listen_to(listener, stream);
            hfi_etcd_stream_close(stream);
        }
        failures = hfi_now() >= hfi_after(opened, STEADY_MS) ? 0 : failures + (failures < 16);
    }
    pthread_mutex_unlock(&listener->mutex);
    return NULL;
}

/* Needs the mutex. */
static bool start(struct etcd_listener *listener)
{
    if (listener->stop) {
        hfi_unpark(&listener->parker);
        return true;
    }
    if (hf_cancel_new(&listener->stop) != HF_OK)
        return false;
    listener->parker.cancel = listener->stop;
    if (hfi_thread_start(&listener->thread, "listener", run, listener) == HF_OK)
        return true;
    hf_cancel_free(listener->stop);
    listener->stop = NULL;
    return false;
}

bool hfi_etcd_await(struct etcd_store *etcd, const struct hfi_claim *claim,
                    const struct etcd_queue *queue, size_t place, int64_t revision)
{
    struct etcd_listener *listener = etcd->listener;
    struct etcd_blockers blockers = hfi_etcd_blockers(queue, place);
    int64_t token = hfi_etcd_token(etcd, queue->entries[place].kv->create_revision);
    pthread_mutex_lock(&listener->mutex);
    bool arranged = start(listener) &&
                    hfi_etcd_watches_await(&listener->watches, claim, token, &blockers, revision);
    pthread_mutex_unlock(&listener->mutex);
    return arranged;
}

void hfi_etcd_stop_awaiting(struct etcd_store *etcd, const char *claim_id)
{
    pthread_mutex_lock(&etcd->listener->mutex);
    hfi_etcd_watches_forget(&etcd->listener->watches, claim_id);
    pthread_mutex_unlock(&etcd->listener->mutex);
}

enum etcd_standing hfi_etcd_standing(struct etcd_store *etcd, const char *claim_id)
{
    pthread_mutex_lock(&etcd->listener->mutex);
    const struct etcd_blockers *blockers =
        hfi_etcd_watches_blockers(&etcd->listener->watches, claim_id);
    enum etcd_standing standing = ETCD_UNSURE;
    if (blockers)
        standing = blockers->far ? ETCD_WAITS_FAR_BACK : ETCD_WAITS_NEAR_FRONT;
    pthread_mutex_unlock(&etcd->listener->mutex);
    return standing;
}

hf_status hfi_etcd_watch(struct hfi_store *store, const char *name, int64_t *poll_ms,
                         const struct hfi_call *call)
{
    (void)call; /* the watch's creation counts as a change, so nothing need wait for it */
    struct etcd_listener *listener = ((struct etcd_store *)store)->listener;
    pthread_mutex_lock(&listener->mutex);
    if (start(listener) && hfi_etcd_watches_follow(&listener->watches, name, true))
        *poll_ms = WATCHED_POLL_MS;
    pthread_mutex_unlock(&listener->mutex);
    return HF_OK;
}

void hfi_etcd_unwatch(struct hfi_store *store, const char *name)
{
    struct etcd_listener *listener = ((struct etcd_store *)store)->listener;
    pthread_mutex_lock(&listener->mutex);
    hfi_etcd_watches_follow(&listener->watches, name, false);
    pthread_mutex_unlock(&listener->mutex);
}
