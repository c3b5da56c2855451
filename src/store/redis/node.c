#include "store/redis/node.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "net/net.h"
#include "store/redis/line.h"
#include "store/redis/topology.h"

/* The watchdog and a blocking command have lines besides the shared ones. */
enum { SHARED_LINES = 4, IDLE_MAX = 6, RIDERS_MAX = 128, PIPELINE_BYTES = 32 << 10 };

/* A line used this recently is not probed, which keeps a busy loop free of the system call. */
enum { FRESH_MS = 2 };

struct hfi_redis_node *hfi_redis_node_new(struct hfi_redis *redis,
                                          const struct hfi_redis_address *address)
{
    size_t size = strlen(address->host) + 1;
    struct hfi_redis_node *node = calloc(1, sizeof *node + size);
    if (!node)
        return NULL;
    node->redis = redis;
    node->address.host = memcpy(node->host, address->host, size);
    node->address.port = address->port;
    pthread_mutex_init(&node->mutex, NULL);
    return node;
}

static void close_idle(struct hfi_redis_node *node)
{
    for (struct hfi_redis_line *line; (line = node->idle);) {
        node->idle = line->next;
        hfi_redis_line_free(line);
    }
    node->idle_count = 0;
}

void hfi_redis_node_close_idle(struct hfi_redis_node *node)
{
    pthread_mutex_lock(&node->mutex);
    close_idle(node);
    pthread_mutex_unlock(&node->mutex);
}

void hfi_redis_node_free(struct hfi_redis_node *node)
{
    close_idle(node);
    pthread_mutex_destroy(&node->mutex);
    free(node);
}

bool hfi_redis_is_outdated(const struct hfi_redis_node *node,
                           const struct hfi_redis_greeting *greeting)
{
    return greeting->connected_at < node->checked_at &&
           (!greeting->server_id || greeting->server_id != node->server_id);
}

bool hfi_redis_leads_elsewhere(const struct hfi_redis_node *node,
                               const struct hfi_redis_greeting *greeting)
{
    return hfi_redis_is_outdated(node, greeting) && greeting->server_id && node->server_id;
}

void hfi_redis_node_note_online(struct hfi_redis_node *node, int64_t online)
{
    int64_t known = node->online;
    while (online > known && !atomic_compare_exchange_weak(&node->online, &known, online))
        continue;
}

void hfi_redis_node_set_online(struct hfi_redis_node *node, int64_t online)
{
    int64_t before = atomic_exchange(&node->online, online);
    if (before > online) {
        node->dropped_from = before;
        node->dropped_at = hfi_now();
    }
}

void hfi_redis_node_follow(struct hfi_redis_node *node, struct hfi_redis_line *line)
{
    pthread_mutex_lock(&node->mutex);
    node->server_id = line->greeting.server_id;
    node->checked_at = line->greeting.connected_at;
    if (line->greeting.counter != HFI_REDIS_UNCOUNTED)
        hfi_redis_node_set_online(node, line->greeting.replicas);
    /* It takes an idle line's place, so that checking does not add to the connections. */
    struct hfi_redis_line *spare = node->idle;
    if (spare || node->busy < SHARED_LINES) {
        line->next = spare ? spare->next : NULL;
        node->idle = line;
        node->idle_count += !spare;
    } else {
        spare = line;
    }
    pthread_mutex_unlock(&node->mutex);
    if (spare)
        hfi_redis_line_free(spare);
}

/* From here on, the node's mutex is held. */

static void remove_rider(struct hfi_redis_rider **list, struct hfi_redis_rider *rider)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot see that the list has it */
    DL_DELETE(*list, rider);
}

static struct hfi_redis_line *take_line(struct hfi_redis_node *node, bool shared)
{
    struct hfi_redis_line *line = node->idle;
    if (line) {
        node->idle = line->next;
        node->idle_count--;
    } else if (!(line = calloc(1, sizeof *line))) {
        return NULL;
    }
    line->node = node;
    line->shared = shared;
    node->busy += shared;
    return line;
}

static void make_driver(struct hfi_redis_rider *rider, struct hfi_redis_line *line)
{
    rider->line = line;
    rider->driving = true;
    hfi_unpark(&rider->parker);
}

static void give_line(struct hfi_redis_node *node, struct hfi_redis_line *line)
{
    struct hfi_redis_rider *next = line->shared ? node->queue : NULL;
    if (next) {
        remove_rider(&node->queue, next);
        make_driver(next, line);
        return;
    }
    node->busy -= line->shared;
    if (line->connection && node->idle_count < IDLE_MAX) {
        LL_PREPEND(node->idle, line);
        node->idle_count++;
    } else {
        hfi_redis_line_free(line);
    }
}

/* What has broken one connection has probably broken the idle ones too. */
static void condemn(struct hfi_redis_node *node, struct hfi_redis_line *line)
{
    hfi_redis_line_close(line);
    close_idle(node);
    node->broken = true;
}

static hf_status make_ready(struct hfi_redis_node *node, struct hfi_redis_rider *rider,
                            const struct hfi_call *call)
{
    struct hfi_redis_line *line = rider->line;
    if (node->deposed) {
        hfi_redis_line_close(line);
        rider->fate = HFI_REDIS_MISROUTED;
        return hfi_redis_not_primary();
    }
    if (line->connection && hfi_now() >= hfi_after(line->used_at, FRESH_MS) &&
        hfi_readable(line->connection->fd))
        condemn(node, line);
    hf_status status = HF_OK;
    while (status == HF_OK && (!line->connection || hfi_redis_is_outdated(node, &line->greeting))) {
        pthread_mutex_unlock(&node->mutex);
        hfi_redis_line_close(line);
        status = hfi_redis_line_open(line, &rider->fate, call);
        pthread_mutex_lock(&node->mutex);
    }
    return status;
}

/* A request that needs no replicas is not made to wait for them. */
static void take_riders(struct hfi_redis_node *node, struct hfi_redis_line *line, unsigned flags)
{
    unsigned alike = hfi_redis_replicas_needed(node) > 0 ? HFI_REDIS_DURABLE : 0;
    size_t count = 0;
    for (struct hfi_redis_rider *next, *rider = node->queue;
         rider && count < RIDERS_MAX && line->connection->out_size < PIPELINE_BYTES; rider = next) {
        next = rider->next;
        if (((rider->flags ^ flags) & alike) || hfi_redis_line_board(line, rider) != HF_OK)
            continue;
        remove_rider(&node->queue, rider);
        DL_APPEND(line->riders, rider);
        count++;
    }
}

static hf_status depart(struct hfi_redis_node *node, struct hfi_redis_rider *rider,
                        const struct hfi_call *call)
{
    struct hfi_redis_line *line = rider->line;
    hf_status status = make_ready(node, rider, call);
    if (status == HF_OK)
        status = hfi_redis_line_board(line, rider);
    if (status != HF_OK)
        return status;
    DL_APPEND(line->riders, rider);
    if (line->shared && node->queue)
        take_riders(node, line, rider->flags);
    return HF_OK;
}

static void arrive(struct hfi_redis_node *node, struct hfi_redis_rider *driver, hf_status status)
{
    struct hfi_redis_line *line = driver->line;
    bool unfit = hfi_redis_line_is_unfit(line);
    for (struct hfi_redis_rider *next, *rider = line->riders; rider; rider = next) {
        next = rider->next;
        rider->status = hfi_redis_line_deliver(line, rider, status);
        if (rider->status != HF_OK)
            hfi_save_error(rider->message);
        rider->done = true;
        if (rider == driver)
            continue;
        if (rider->status == HF_CANCELLED)
            rider->status = HF_UNAVAILABLE;
        hfi_unpark(&rider->parker);
    }
    hfi_redis_line_clear(line);
    if (unfit && status == HF_CANCELLED) {
        hfi_redis_line_close(line);
    } else if (unfit) {
        condemn(node, line);
        node->suspect = true;
    }
    give_line(node, line);
}

static hf_status drive(struct hfi_redis_node *node, struct hfi_redis_rider *rider,
                       const struct hfi_call *call)
{
    struct hfi_redis_line *line = rider->line;
    hf_status status = line->riders ? HF_OK : depart(node, rider, call);
    if (status != HF_OK) {
        give_line(node, line);
        return status;
    }
    pthread_mutex_unlock(&node->mutex);
    status = hfi_redis_line_exchange(line, call);
    pthread_mutex_lock(&node->mutex);

    bool resumable = line->received < line->awaited && !line->connection->failed;
    if (resumable && line->riders->next) {
        remove_rider(&line->riders, rider);
        make_driver(line->riders, line);
        return status;
    }
    arrive(node, rider, status);
    return HF_OK;
}

/* For a rider whose call has ended. One that is driving a pipeline has to pass it on instead. */
static void leave(struct hfi_redis_node *node, struct hfi_redis_rider *rider)
{
    if (rider->driving)
        give_line(node, rider->line);
    else if (rider->line)
        remove_rider(&rider->line->riders, rider);
    else
        remove_rider(&node->queue, rider);
}

static hf_status wait_in_queue(struct hfi_redis_node *node, struct hfi_redis_rider *rider,
                               const struct hfi_call *call)
{
    DL_APPEND(node->queue, rider);
    while (!rider->done && !(rider->driving && rider->fate == HFI_REDIS_SENT)) {
        hf_status status = hfi_call_check(call);
        if (status != HF_OK) {
            leave(node, rider);
            return rider->line ? status : hfi_fail_in(status, "waiting for a connection");
        }
        if (rider->driving)
            break;
        hfi_park(&rider->parker, &node->mutex, call->deadline);
    }
    return HF_OK;
}

hf_status hfi_redis_node_run(struct hfi_redis_node *node, struct hfi_redis_request *requests,
                             size_t count, unsigned flags, enum hfi_redis_fate *fate,
                             const struct hfi_call *call)
{
    char message[HFI_MESSAGE_SIZE];
    struct hfi_redis_rider rider = {.requests = requests,
                                    .count = count,
                                    .flags = flags,
                                    .message = message,
                                    .parker = hfi_parker_for(call)};
    bool shared = !call->urgent && !(flags & HFI_REDIS_BLOCKING);
    hf_status status = HF_OK;
    pthread_mutex_lock(&node->mutex);
    if (shared && node->busy == SHARED_LINES)
        status = wait_in_queue(node, &rider, call);
    else if (!(rider.line = take_line(node, shared)))
        status = hfi_no_memory();
    if (status == HF_OK && !rider.done)
        status = drive(node, &rider, call);
    pthread_mutex_unlock(&node->mutex);
    *fate = rider.fate;
    return rider.status != HF_OK ? hfi_fail(rider.status, "%s", message) : status;
}
