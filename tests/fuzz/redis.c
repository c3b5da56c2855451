/* The whole Redis store against a server that says what it is told. The input's first byte picks a
 * layout and what to do, and the rest is the server's side of the conversation.
 *
 * With $FUZZ_SERVER, a socket's path, it talks to that instead, so that seeds can be recorded. */
#include <holdfast/admin.h>
#include <holdfast/record.h>
#include <holdfast/task.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "fuzz.h"

struct server {
    int listener;
    const uint8_t *says;
    size_t size;
};

/* One conversation; any later connection is closed at once. */
static void *serve(void *arg)
{
    struct server *server = arg;
    for (int peer; (peer = accept(server->listener, NULL, NULL)) >= 0; close(peer)) {
        send(peer, server->says, server->size, MSG_NOSIGNAL);
        shutdown(peer, SHUT_WR);
        for (char heard[4096]; server->size > 0 && recv(peer, heard, sizeof heard, 0) > 0;) {
        }
        server->size = 0;
    }
    return NULL;
}

static int check_lock(const hf_lock_info *lock, void *arg)
{
    (void)arg;
    size_t count = 0;
    for (const hf_claim_info *claim = lock->claims; claim; claim = claim->next, count++)
        require(claim->id && claim->host && claim->label);
    require(count == lock->holders + lock->waiters);
    return 0;
}

static void check_warning(const char *problem, const char *mend, void *arg)
{
    (void)arg;
    require_one_line(problem);
    require_one_line(mend);
}

static int check_task(const hf_task_info *task, void *arg)
{
    (void)arg;
    require(task->id && task->reason && task->host && task->label);
    return 0;
}

static void use_tasks(hf_client *client)
{
    hf_task *task;
    if (hf_task_add(client, "q", "v", 1, NULL, NULL) != HF_OK ||
        hf_task_take(client, "q", HF_TRY, NULL, &task) != HF_OK)
        return;
    require(hf_token(task->hold) > 0 && task->attempt > 0);
    require(((const char *)task->data)[task->size] == '\0');
    hf_task_count(client, "q", (int64_t[HF_TASK_STATES]){0});
    hf_task_list(client, "q", HF_TASK_RUNNING, check_task, NULL);
    hf_task_retry(client, "q", NULL, NULL);
    hf_task_finish(task->hold);
    hf_task_free(task);
}

static void use(hf_client *client, unsigned choice)
{
    hf_hold hold;
    hf_record record;
    if (choice == 0 && hf_lock(client, "n", HF_TRY, NULL, &hold) == HF_OK) {
        require(hf_token(hold) > 0);
        hf_inspect(client, "n", check_lock, NULL);
        hf_list(client, NULL, check_lock, NULL);
        hf_renew(hold);
        hf_break(client, "n", 0, HF_BREAK_ALL | HF_BREAK_NOW);
        hf_unlock(hold);
    } else if (choice == 1) {
        hf_record_put(client, "k", "v", 1, HF_VERSION_ANY, 0, NULL);
        if (hf_record_get(client, "k", 0, &record) == HF_OK)
            require(((char *)record.value)[record.size] == '\0');
        free(record.value);
        hf_diagnose(client, check_warning, NULL);
    } else if (choice == 2) {
        use_tasks(client);
    }
}

/* A Cluster names other servers, and a fuzzer must not send the store anywhere. */
static bool says_cluster(const uint8_t *data, size_t size)
{
    for (size_t i = 0; i + 7 < size; i++)
        if (strncasecmp((const char *)data + i, "cluster", 7) == 0 && data[i + 7] != '_' &&
            !(i >= 2 && data[i - 2] == '#' && data[i - 1] == ' '))
            return true;
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const layouts[] = {"", "&compat=redisson-fenced", "&compat=redisson-rw",
                                          "&compat=setnx"};
    if (size == 0 || says_cluster(data, size))
        return 0;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/tmp/holdfast-fuzz-%d", getpid());
    struct server server = {socket(AF_UNIX, SOCK_STREAM, 0), data + 1, size - 1};
    require(server.listener >= 0);
    require(bind(server.listener, (struct sockaddr *)&address, sizeof address) == 0);
    pthread_t thread;
    require(listen(server.listener, 8) == 0 && pthread_create(&thread, NULL, serve, &server) == 0);

    char url[512];
    const char *recorder = getenv("FUZZ_SERVER");
    snprintf(url, sizeof url, "redis+unix://%s?timeout=%s%s",
             recorder ? recorder : address.sun_path, recorder ? "30s" : "20ms",
             layouts[data[0] % 4]);
    hf_client *client;
    require(hf_open(url, &client) == HF_OK);
    use(client, data[0] / 4 % 3);
    hf_close(client);

    shutdown(server.listener, SHUT_RDWR);
    pthread_join(thread, NULL);
    close(server.listener);
    unlink(address.sun_path);
    return 0;
}
