#include "store/kubernetes/follow.h"

#include <inttypes.h>

#include "base/process.h"
#include "base/text.h"
#include "store/kubernetes/expiry.h"
#include "store/kubernetes/leases.h"

/* The server ends a watch after about this long, and it is then resumed. */
enum { WATCH_S = 600 };

/* How often the thread looks whether anything is still followed. */
enum { TICK_MS = 1000 };

/* The pause between watches grows until one of them has lasted. */
enum { FIRST_PAUSE_MS = 200, LONGEST_PAUSE_MS = 5000, LASTING_MS = 10000 };

/* A watch can fall silent without a sign. So a Lease without news for two timeout= is read, though
 * only one of them in this time. */
enum { PROBE_MS = 1000 };

/* The thread's own state. */
struct watch {
    struct kube_store *kube;
    char only[KUBE_NAME_SIZE];
    int64_t version; /* from which to resume; 0 to begin afresh */
    hf_cancel *interrupt;
};

static void tell_all(struct kube_store *kube)
{
    hfi_wake_name(&kube->base, NULL);
    hfi_changed(&kube->base, NULL);
}

static void apply(struct kube_store *kube, struct kube_lease *lease, bool deleted)
{
    char lock[HF_NAME_MAX + 1] = "";
    pthread_mutex_lock(&kube->mutex);
    struct kube_known *known = hfi_kube_find(kube, lease->object);
    if (known && hfi_kube_is_followed(known))
        stpcpy(lock, known->lock);
    if (known && lease->version > known->version) {
        hfi_kube_learn(known, deleted ? NULL : lease);
        known->version = lease->version;
        hfi_kube_tidy_known(kube, known);
    }
    pthread_mutex_unlock(&kube->mutex);
    if (*lock) {
        hfi_wake_name(&kube->base, lock);
        hfi_changed(&kube->base, lock);
    }
}

static int64_t version_of(const json_t *object)
{
    const char *text = hfi_kube_text(json_object_get(object, "metadata"), "resourceVersion");
    int64_t version;
    return hfi_parse_int(text, &version) ? version : 0;
}

static hf_status take_event(struct watch *watch, const json_t *event)
{
    const char *type = hfi_kube_text(event, "type");
    json_t *object = json_object_get(event, "object");
    if (strcmp(type, "ERROR") == 0)
        return hfi_kube_refusal(watch->kube, "watch", (long)hfi_kube_number(object, "code"),
                                object);
    if (strcmp(type, "BOOKMARK") != 0) {
        struct kube_lease *lease;
        hf_status status = hfi_kube_lease_read(object, &lease);
        if (status != HF_OK)
            return status;
        apply(watch->kube, lease, strcmp(type, "DELETED") == 0);
        hfi_kube_lease_unref(lease);
    }
    watch->version = hfi_max(watch->version, version_of(object));
    return HF_OK;
}

/* An event is a line. */
static hf_status take_events(struct watch *watch, struct kube_connection *connection,
                             const struct kube_response *response)
{
    hf_status status = HF_OK;
    size_t taken = 0;
    while (status == HF_OK && taken < response->size) {
        const char *line = response->body + taken;
        const char *end = memchr(line, '\n', response->size - taken);
        if (!end)
            break;
        json_t *event = json_loadb(line, (size_t)(end - line), 0, NULL);
        status = take_event(watch, event);
        json_decref(event);
        taken += (size_t)(end - line) + 1;
    }
    hfi_kube_http_consume(connection, taken);
    return status;
}

/* Needs the mutex. */
static bool is_still_wanted(struct kube_store *kube)
{
    const struct kube_known *known = kube->known;
    while (known && !hfi_kube_is_followed(known))
        known = known->hh.next;
    if (!known) {
        kube->stream.wanted = false;
        *kube->stream.refusal = '\0';
    }
    return known != NULL;
}

/* HF_OK if the server has ended the watch, and HF_CANCELLED if this client has. */
static hf_status read_events(struct watch *watch, struct kube_connection *connection)
{
    struct kube_store *kube = watch->kube;
    hfi_time overdue = hfi_after(hfi_now(), INT64_C(1000) * WATCH_S + kube->base.timeout_ms);
    const struct kube_response *response = hfi_kube_http_response(connection);
    struct hfi_call tick = {hfi_after(hfi_now(), TICK_MS), .cancel = watch->interrupt};
    for (;;) {
        hf_status status = take_events(watch, connection, response);
        if (status != HF_OK || response->complete)
            return status;
        status = hfi_kube_http_advance(connection, &tick);
        if (status == HF_OK)
            continue;
        if (status != HF_BUSY)
            return status;
        pthread_mutex_lock(&kube->mutex);
        bool wanted = is_still_wanted(kube);
        pthread_mutex_unlock(&kube->mutex);
        if (!wanted || hfi_cancelled(watch->interrupt))
            return HF_CANCELLED;
        if (hfi_now() >= overdue)
            return hfi_fail(HF_UNAVAILABLE, "the watch has fallen silent");
        tick.deadline = hfi_after(hfi_now(), TICK_MS);
    }
}

static void go_live(struct watch *watch, bool afresh)
{
    struct kube_store *kube = watch->kube;
    pthread_mutex_lock(&kube->mutex);
    /* Otherwise it covers too little. */
    kube->stream.live = !hfi_cancelled(watch->interrupt);
    kube->stream.epoch += afresh;
    *kube->stream.refusal = '\0';
    pthread_mutex_unlock(&kube->mutex);
    if (afresh)
        tell_all(kube);
}

static void address(const struct watch *watch, struct kube_request *request, const char *verb)
{
    hfi_kube_address_request(watch->kube, request, verb, NULL);
    if (*watch->only)
        hfi_kube_add_query(request, "fieldSelector=metadata.name%%3D%s", watch->only);
}

/* A watch that names no version would begin with every Lease, and some servers refuse it. */
static hf_status find_present_version(struct watch *watch, const struct hfi_call *call)
{
    struct kube_request request;
    address(watch, &request, "list");
    hfi_kube_add_query(&request, "limit=1");
    json_t *page;
    hf_status status = hfi_kube_ask(watch->kube, &request, &page, call);
    if (status == HF_OK && (watch->version = version_of(page)) <= 0)
        status = hfi_fail(HF_UNAVAILABLE, "the reply is not a list of Leases");
    json_decref(page);
    return status;
}

static hf_status watch_once(struct watch *watch)
{
    struct kube_store *kube = watch->kube;
    struct hfi_call call = hfi_store_own_call(&kube->base, watch->interrupt);
    bool afresh = watch->version == 0;
    hf_status status = afresh ? find_present_version(watch, &call) : HF_OK;
    if (status != HF_OK)
        return status;
    struct kube_request request;
    address(watch, &request, "watch");
    hfi_kube_add_query(&request,
                       "watch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64
                       "&resourceVersion=%" PRId64,
                       hfi_jitter(WATCH_S), watch->version);
    struct kube_connection *connection;
    status = hfi_kube_open_stream(kube, &request, &connection, &call);
    if (status != HF_OK)
        return status;
    go_live(watch, afresh);
    status = read_events(watch, connection);
    hfi_kube_http_close(connection);
    return status;
}

/* Runs one watch, unlocking the mutex meanwhile. */
static hf_status run_once(struct watch *watch)
{
    struct kube_store *kube = watch->kube;
    struct kube_stream *stream = &kube->stream;
    hf_status status = hf_cancel_new(&watch->interrupt);
    if (status != HF_OK)
        return status;
    stream->interrupt = watch->interrupt;
    if (strcmp(watch->only, stream->only) != 0)
        watch->version = 0;
    stpcpy(watch->only, stream->only);
    pthread_mutex_unlock(&kube->mutex);
    status = watch_once(watch);
    pthread_mutex_lock(&kube->mutex);
    stream->live = false;
    stream->interrupt = NULL;
    hf_cancel_free(watch->interrupt);
    /* After a failure, a 410 among them, the server may be one that has other versions. */
    if (status != HF_OK)
        watch->version = 0;
    return status;
}

/* A token that is being replaced is refused only for a while, and is no missing right. */
static void report(struct kube_store *kube, hf_status status)
{
    if (status == HF_DENIED && !hfi_login_is_rotating(&kube->base))
        hfi_save_error(kube->stream.refusal);
    if (status == HF_OK || status == HF_CANCELLED || status == HF_LOST)
        return;
    hfi_log(&kube->base, HF_LOG_WARNING, "cannot watch Leases, so waiters poll: %s",
            hf_last_error());
    pthread_mutex_unlock(&kube->mutex);
    tell_all(kube);
    pthread_mutex_lock(&kube->mutex);
}

static void *run(void *arg)
{
    struct watch watch = {.kube = arg};
    struct kube_store *kube = watch.kube;
    struct kube_stream *stream = &kube->stream;
    int64_t pause_ms = 0; /* before the next, if this watch is short */
    hfi_time not_before = 0;
    pthread_mutex_lock(&kube->mutex);
    while (!stream->stopping) {
        bool wanted = is_still_wanted(kube);
        hfi_time began = hfi_now();
        if (!wanted || began < not_before) {
            hfi_park(&stream->parker, &kube->mutex, wanted ? not_before : HFI_NEVER);
            continue;
        }
        hf_status status = run_once(&watch);
        report(kube, status);
        if (status == HF_CANCELLED || hfi_now() > hfi_after(began, LASTING_MS))
            pause_ms = 0;
        not_before = hfi_after(hfi_now(), hfi_jitter(pause_ms));
        pause_ms = hfi_min(hfi_max(2 * pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    }
    pthread_mutex_unlock(&kube->mutex);
    return NULL;
}

/* Needs the mutex. */
static void cover(struct kube_stream *stream, const char *object)
{
    if (!stream->wanted) {
        stream->wanted = true;
        stpcpy(stream->only, object);
    } else if (*stream->only && strcmp(stream->only, object) != 0) {
        *stream->only = '\0';
    } else {
        return;
    }
    stream->live = false;
    hf_cancel_fire(stream->interrupt);
    hfi_unpark(&stream->parker);
}

hf_status hfi_kube_follow(struct kube_store *kube, const struct kube_name *name,
                          enum kube_interest interest)
{
    struct kube_stream *stream = &kube->stream;
    pthread_mutex_lock(&kube->mutex);
    struct kube_known *known = hfi_kube_know(kube, name);
    hf_status status = known ? HF_OK : hfi_no_memory();
    if (status == HF_OK && !stream->started) {
        status = hfi_thread_start(&stream->thread, "leases", run, kube);
        stream->started = status == HF_OK;
    }
    if (status == HF_OK) {
        if (interest == KUBE_WATCHED)
            known->watched = true;
        else
            known->awaited_until = hfi_after(hfi_now(), HFI_WAIT_LEASE_MS);
        cover(stream, name->object);
        if (*stream->refusal)
            status = hfi_fail(HF_DENIED, "%s", stream->refusal);
    }
    pthread_mutex_unlock(&kube->mutex);
    return status;
}

void hfi_kube_unwatch(struct hfi_store *store, const char *lock)
{
    struct kube_store *kube = hfi_kube_of(store);
    struct kube_name name;
    if (hfi_kube_name(kube, lock, &name) != HF_OK)
        return;
    pthread_mutex_lock(&kube->mutex);
    struct kube_known *known = hfi_kube_find(kube, name.object);
    if (known) {
        known->watched = false;
        hfi_kube_tidy_known(kube, known);
    }
    pthread_mutex_unlock(&kube->mutex);
}

/* Needs the mutex. */
static bool is_vouched_for(struct kube_store *kube, const struct kube_known *known)
{
    struct kube_stream *stream = &kube->stream;
    if (!known || !stream->live || known->epoch != stream->epoch)
        return false;
    hfi_time now = hfi_now();
    /* A hold seems to expire if the watch has missed its renewals, so that takes one read. */
    hfi_time over_at =
        hfi_kube_has_holder(known->view.lease) ? hfi_kube_expiry(kube, &known->view).at : HFI_NEVER;
    if (known->heard < over_at && over_at <= now)
        return false;
    if (now < hfi_after(known->heard, 2 * kube->base.timeout_ms) || now < stream->next_probe)
        return true;
    stream->next_probe = hfi_after(now, PROBE_MS);
    return false;
}

/* If the watch is silent because its connection is dead, only a new one will mend that. */
static void begin_again(struct kube_store *kube)
{
    pthread_mutex_lock(&kube->mutex);
    if (kube->stream.live)
        hf_cancel_fire(kube->stream.interrupt);
    kube->stream.live = false;
    pthread_mutex_unlock(&kube->mutex);
}

hf_status hfi_kube_look(struct kube_store *kube, const struct kube_name *name,
                        struct kube_view *view, const struct hfi_call *call)
{
    hfi_kube_view_clear(view);
    pthread_mutex_lock(&kube->mutex);
    const struct kube_known *known = hfi_kube_find(kube, name->object);
    bool vouched = is_vouched_for(kube, known);
    bool probes = !vouched && known && kube->stream.live && known->epoch == kube->stream.epoch;
    int64_t expected = known && known->view.lease ? known->version : 0;
    if (vouched)
        *view = hfi_kube_view_of(known, known->view.lease);
    pthread_mutex_unlock(&kube->mutex);
    view->from_memory = vouched;
    if (vouched)
        return HF_OK;

    hf_status status = hfi_kube_get(kube, name, view, call);
    bool missed = status == HF_OK && (view->lease ? view->lease->version : 0) != expected;
    if (probes && (missed || status == HF_UNAVAILABLE))
        begin_again(kube);
    return status;
}

void hfi_kube_stop_following(struct kube_store *kube)
{
    struct kube_stream *stream = &kube->stream;
    pthread_mutex_lock(&kube->mutex);
    stream->stopping = true;
    hf_cancel_fire(stream->interrupt);
    hfi_unpark(&stream->parker);
    pthread_mutex_unlock(&kube->mutex);
    if (stream->started)
        pthread_join(stream->thread, NULL);
}
