/* Opening and closing a client. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/config.h"
#include "base/label.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "lock/close.h"
#include "lock/lane.h"
#include "lock/monitor.h"
#include "lock/notifier.h"
#include "lock/timers.h"
#include "lock/wake.h"
#include "lock/watchdog.h"
#include "lock/watcher.h"
#include "lock/workers.h"
#include "store/at_least.h"
#include "store/loader.h"
#include "store/login.h"

enum { DEFAULT_LEASE_MS = 30000, DEFAULT_TIMEOUT_MS = 5000, NAMESPACE_MAX = 64 };

/* Closed clients are reused and never freed, so that a stale hf_hold finds an empty table where it
 * would have found freed memory. */
static hf_client *closed_clients;

static hf_client *blank_client(void)
{
    hfi_process_lock();
    /* In a forked child, one of the parent's may have its mutex locked for good. Those are last. */
    hf_client *client =
        closed_clients && closed_clients->forks == hfi_forks() ? closed_clients : NULL;
    if (client)
        closed_clients = client->next_closed;
    hfi_process_unlock();

    if (client) {
        pthread_mutex_lock(&client->mutex);
        memset(&client->url, 0, sizeof *client - offsetof(hf_client, url));
        pthread_mutex_unlock(&client->mutex);
    } else if ((client = calloc(1, sizeof *client))) {
        pthread_mutex_init(&client->mutex, NULL);
        pthread_cond_init(&client->callback_done, NULL);
        client->forks = hfi_forks();
    }
    return client;
}

static void retire(hf_client *client)
{
    hfi_reporter_free(client->reporter);
    hfi_log_free(client->log);
    hfi_lanes_free(client);
    hfi_schedule_free(&client->scheduler);
    hfi_schedule_free(&client->notifier);
    hf_cancel_free(client->shutdown);
    hf_cancel_free(client->closing);
    if (client->store)
        hfi_logins_free(client->store);
    free(client->store);
    if (client->url)
        explicit_bzero(client->url, sizeof *client->url);
    free(client->url);

    hfi_process_lock();
    client->next_closed = closed_clients;
    closed_clients = client;
    hfi_process_unlock();
}

static void identify(hf_client *client)
{
    snprintf(client->id, sizeof client->id, "%016" PRIx64, hfi_random());
    client->salt = hfi_random();
    client->pid = getpid();

    char *host = client->host;
    gethostname(host, HOST_NAME_MAX + 1);
    hfi_make_printable(host);
    for (char *separator; (separator = strpbrk(host, " @"));)
        *separator = '_';
    char *user = host + strlen(host) + 1;
    hfi_own_user(user);
    client->host_size = (size_t)(user - host) + strlen(user);
    stpcpy(stpcpy(stpcpy(client->who, user), "@"), host);
    hfi_own_label(client->program);
}

/* Whether the only braces are one pair with something between, which Redis takes as a hash tag. */
static bool has_one_tag(const char *space)
{
    const char *open = strpbrk(space, "{}");
    const char *close = open ? strpbrk(open + 1, "{}") : NULL;
    return close && *open == '{' && *close == '}' && close > open + 1 && !strpbrk(close + 1, "{}");
}

static hf_status take_namespace(struct hfi_store *store, struct hfi_url *url)
{
    const char *space = hfi_url_take(url, "namespace");
    store->space_given = space != NULL;
    store->space = space ? space : HFI_DEFAULT_NAMESPACE;
    /* holdfast's own layout chooses its hash tags, but a peer's prefix may bring one. */
    bool stray_braces =
        strpbrk(store->space, "{}") && !(store->compat && has_one_tag(store->space));
    if (strlen(store->space) > NAMESPACE_MAX || stray_braces)
        return hfi_fail(HF_INVALID,
                        "the namespace may have up to %d bytes, and no braces but, with compat=, "
                        "one hash tag as in shop{tag}",
                        NAMESPACE_MAX);
    return hfi_check_name("namespace", store->space);
}

static hf_status take_durations(struct hfi_store *store, struct hfi_url *url,
                                const hf_client_options *options)
{
    store->lease_ms = options->default_lease_ms ? options->default_lease_ms : DEFAULT_LEASE_MS;
    store->timeout_ms = DEFAULT_TIMEOUT_MS;
    if (hfi_url_take_duration(url, "lease", &store->lease_ms) != HF_OK ||
        hfi_url_take_duration(url, "timeout", &store->timeout_ms) != HF_OK)
        return HF_INVALID;
    if (store->timeout_ms < 1 || store->timeout_ms > HF_LEASE_MAX_MS)
        return hfi_fail(HF_INVALID, "the timeout must be from 1ms to 24h");
    if (options->lease_ms)
        store->lease_ms = options->lease_ms;
    return hfi_lease_check_length("lease", store->lease_ms);
}

static hf_status open_store(hf_client *client, const hf_client_options *options)
{
    struct hfi_url *url = client->url;
    const struct hfi_driver *driver;
    hf_status status = hfi_load_driver(url->scheme, &driver);
    if (status != HF_OK)
        return status;
    struct hfi_store *store = client->store = calloc(1, driver->size);
    if (!store)
        return hfi_no_memory();
    static const struct hfi_store_hooks hooks = {.wake = hfi_wake_claim,
                                                 .wake_name = hfi_wake_waiters,
                                                 .reconnected = hfi_renew_all_soon,
                                                 .tidy_soon = hfi_workers_tidy_soon,
                                                 .changed = hfi_watcher_changed};
    store->hooks = &hooks;
    store->client = client;
    store->log = client->log;
    store->shutdown = client->shutdown;
    store->is_default = client->origin.is_default;
    store->file = *client->origin.file ? client->origin.file : NULL;
    store->password = options->password;
    store->password_arg = options->password_arg;
    store->client_id = client->id;
    store->compat = hfi_url_take(url, "compat");
    if (take_namespace(store, url) != HF_OK || take_durations(store, url, options) != HF_OK ||
        hfi_take_at_least(store, url) != HF_OK)
        return HF_INVALID;

    status = driver->open(store, url);
    if (status != HF_OK)
        return hfi_fail_in(status, url->shown);
    status = hfi_url_check_all_taken(url);
    if (status != HF_OK)
        store->ops->close(store);
    return status;
}

/* Everything of a client that does not depend on its URL. */
static hf_status set_up(hf_client *client, const hf_client_options *options)
{
    identify(client);
    client->waits_for_store = options->wait_for_store != 0;
    hfi_timers_init(client);
    hfi_workers_init(client);
    hfi_notifier_init(client);
    if (options->log)
        client->log = hfi_log_new(options->log, options->log_arg);
    if (options->on_activity)
        client->reporter = hfi_reporter_new(options->on_activity, options->on_activity_arg);
    client->url = malloc(sizeof *client->url);
    if (!client->url || (options->log && !client->log) ||
        (options->on_activity && !client->reporter) || !hfi_lanes_init(client))
        return hfi_no_memory();
    hf_status status = hf_cancel_new(&client->shutdown);
    return status == HF_OK ? hf_cancel_new(&client->closing) : status;
}

hf_status hf_open_with(const char *url, const hf_client_options *options, hf_client **client)
{
    if (!client)
        return hfi_fail(HF_INVALID, "hf_open: the place for the client is NULL");
    *client = NULL;
    hf_client_options ours = HF_CLIENT_OPTIONS_INIT;
    hf_status status =
        hfi_copy_options(&ours, options, HFI_SIZE_THROUGH(hf_client_options, log_arg));
    if (status == HF_OK)
        status = hfi_process_init();
    if (status != HF_OK)
        return status;

    hf_client *made = blank_client();
    if (!made)
        return hfi_no_memory();
    status = set_up(made, &ours);
    if (status == HF_OK)
        status = url ? hfi_url_parse(made->url, url) : hfi_configured_url(made->url, &made->origin);
    if (status == HF_OK)
        status = open_store(made, &ours);
    if (status != HF_OK) {
        retire(made);
        return status;
    }
    pthread_mutex_lock(&made->mutex);
    made->opening = hfi_next_serial();
    pthread_mutex_unlock(&made->mutex);
    *client = made;
    return HF_OK;
}

hf_status hf_open(const char *url, hf_client **client)
{
    return hf_open_with(url, NULL, client);
}

void hf_close(hf_client *client)
{
    /* A forked child leaves its copy alone: the sockets are its parent's, and the mutexes may have
     * been locked by threads that the child does not have. */
    if (!client || client->forks != hfi_forks())
        return;
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);

    hfi_wind_up(client);
    client->store->ops->close(client->store);
    retire(client);

    hfi_set_error("%s", message);
}
