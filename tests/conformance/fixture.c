#include "fixture.h"

#include <dirent.h>
#include <poll.h>
#include <time.h>

static hf_client *clients[64];
static size_t client_count;

bool has_sessions(void)
{
    const char *family = getenv("TEST_FAMILY");
    return family && strcmp(family, "zookeeper") == 0;
}

bool store_has(const char *feature)
{
    const char *lacks = getenv("TEST_LACKS");
    return !lacks || !strstr(lacks, feature);
}

static void close_clients(void)
{
    while (client_count > 0)
        hf_close(clients[--client_count]);
}

static const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    if (!value || !*value)
        fail_msg("$%s is not set", variable);
    return value;
}

static hf_client *open_at(const char *base, const char *parameters,
                          const hf_client_options *options)
{
    char url[1024];
    snprintf(url, sizeof url, "%s%s%s", base, *parameters ? "&" : "", parameters);
    assert_true(client_count < COUNT(clients));
    hf_client *client;
    assert_ok(hf_open_with(url, options, &client));
    assert_ok(hf_ping(client));
    atexit(close_clients); /* after the driver's own handlers, so that it runs before them */
    return clients[client_count++] = client;
}

hf_client *open_client_with(const char *parameters, const hf_client_options *options)
{
    return open_at(setting("TEST_STORE"), parameters, options);
}

hf_client *open_client(int64_t lease_ms)
{
    hf_client_options options = HF_CLIENT_OPTIONS_INIT;
    options.lease_ms = lease_ms;
    return open_client_with("", &options);
}

static void heal_link(void)
{
    tell_link("heal");
}

hf_client *open_linked_client(const char *parameters)
{
    hf_client *client = open_at(setting("TEST_LINK"), parameters, NULL);
    atexit(heal_link); /* or a test that has failed would be slow to close its clients */
    return client;
}

void close_client(hf_client *client)
{
    for (size_t i = 0; i < client_count; i++)
        if (clients[i] == client)
            clients[i] = NULL;
    hf_close(client);
}

hf_client_info info_of(hf_client *client)
{
    hf_client_info info = HF_CLIENT_INFO_INIT;
    assert_ok(hf_info(client, &info));
    return info;
}

void tell_link(const char *command)
{
    int fd = (int)strtol(setting("TEST_LINK_FD"), NULL, 10);
    assert_true(dprintf(fd, "%s\n", command) > 0);
    assert_int_equal(read(fd, &(char){0}, 1), 1);
}

void lose(hf_client *client, const char *name, hf_hold hold)
{
    assert_ok(hf_break(client, name, 0, HF_BREAK_ALL | HF_BREAK_NOW));
    /* A callback may have unlocked it by the time that this returns. */
    assert_int_not_equal(hf_renew(hold), HF_OK);
}

bool readable(int fd, int wait_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms) == 1;
}

const char *numbered(size_t number)
{
    static _Thread_local char name[32];
    snprintf(name, sizeof name, "/n%zu", number);
    return name;
}

int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sleep_ms(int64_t ms)
{
    struct timespec left = {.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0) {
    }
}

hf_lock_options exclusive(void)
{
    return (hf_lock_options)HF_LOCK_OPTIONS_INIT;
}

hf_lock_options shared(uint32_t limit)
{
    hf_lock_options options = HF_LOCK_OPTIONS_INIT;
    options.mode = HF_SHARED;
    options.limit = limit;
    return options;
}

hf_lock_options shared_if_offered(void)
{
    return store_has("shared") ? shared(0) : exclusive();
}

hf_hold take(hf_client *client, const char *name, hf_lock_options options)
{
    hf_hold hold;
    assert_ok(hf_lock(client, name, PATIENCE_MS, &options, &hold));
    return hold;
}

hf_status probe(hf_client *client, const char *name, hf_lock_options options)
{
    hf_hold hold;
    hf_status status = hf_lock(client, name, HF_TRY, &options, &hold);
    return status == HF_OK ? hf_unlock(hold) : status;
}

static int add_claims(const hf_lock_info *lock, void *count)
{
    *(size_t *)count = lock->holders + lock->waiters;
    return 0;
}

size_t count_claims(hf_client *client, const char *name)
{
    size_t count = 0;
    hf_status status = hf_inspect(client, name, add_claims, &count);
    assert_status(status, count ? HF_OK : HF_NOT_FOUND);
    return count;
}

bool waits_behind(hf_client *client, hf_client *observer, const char *name)
{
    return store_has("queue") ? count_claims(observer, name) == 2 : info_of(client).waiters > 0;
}

static void *wait_for_lock(void *arg)
{
    struct waiter *waiter = arg;
    waiter->status =
        hf_lock(waiter->client, waiter->name, waiter->wait_ms, &waiter->options, &waiter->hold);
    waiter->done = true;
    return NULL;
}

void start_waiter(struct waiter *waiter, hf_client *client, const char *name,
                  hf_lock_options options)
{
    if (options.owner == HF_OWNER_THREAD)
        options.owner = HF_OWNER_UNIQUE;
    *waiter = (struct waiter){client, name, PATIENCE_MS, options, .done = false};
    assert_int_equal(pthread_create(&waiter->thread, NULL, wait_for_lock, waiter), 0);
}

void queue_waiter(struct waiter *waiter, const char *name, hf_lock_options options)
{
    hf_client *client = open_client(LONG_LEASE_MS);
    size_t before = count_claims(client, name);
    start_waiter(waiter, client, name, options);
    if (store_has("queue"))
        wait_until(count_claims(client, name) > before);
    else
        wait_until(info_of(client).request_time.count > 0);
}

hf_status join_waiter(struct waiter *waiter)
{
    assert_int_equal(pthread_join(waiter->thread, NULL), 0);
    return waiter->status;
}

void run_threads(size_t count, void *(*run)(void *), void *arg)
{
    pthread_t threads[256];
    assert_true(count <= COUNT(threads));
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run, arg), 0);
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        if (failure)
            print_error("a thread failed: %s\n", (char *)failure);
        failures += failure != NULL;
        free(failure);
    }
    assert_int_equal(failures, 0);
}

size_t count_entries(const char *folder)
{
    DIR *dir = opendir(folder);
    size_t count = 0;
    for (struct dirent *entry; dir && (entry = readdir(dir));)
        count += entry->d_name[0] != '.';
    assert_true(dir && closedir(dir) == 0);
    return count;
}
