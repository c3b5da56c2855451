#include "store/redis/layouts/task_admin.h"

#include "store/redis/layouts/task.h"
#include "store/redis/topology/routing.h"

static const struct hfi_redis_script admin_script = {
#include "task_admin.lua.inc"
    ,
#include "task_admin.lua.sha1"
};

/* An action of task_admin.lua. */
struct action {
    const char *queue;
    const char *name;
    size_t number_count;
    int64_t numbers[3];
    const char *id; /* follows the numbers, unless it is NULL */
    unsigned flags;
    const char *shape; /* of its reply */
};

/* On HF_OK, *reply is the caller's to free, or NULL if there was nothing to act on. Without a
 * `call`, each request has a whole timeout= of its own. */
static hf_status run(struct hfi_store *store, const struct action *action, redisReply **reply,
                     const struct hfi_call *call)
{
    struct hfi_redis_request request;
    struct hfi_redis_lock_request lock;
    lock.request = &request;
    hf_status status;
    bool again;
    *reply = NULL;
    do {
        hfi_redis_task_script(&lock, store, &admin_script, 2, action->queue);
        hfi_redis_add(&request, action->name);
        for (size_t i = 0; i < action->number_count; i++)
            hfi_redis_add_int(&request, action->numbers[i]);
        if (action->id)
            hfi_redis_add(&request, action->id);
        struct hfi_call own = call ? *call : hfi_store_call(store);
        status = hfi_redis_run(hfi_redis_of(store), &request, 1, action->flags, &own);
        if (status != HF_OK)
            return status;
        if (hfi_redis_reply_is(request.reply, action->shape)) {
            *reply = request.reply;
            return HF_OK;
        }
        again = request.reply->type == REDIS_REPLY_INTEGER &&
                request.reply->integer == HFI_REDIS_TASK_AGAIN;
        if (again)
            status = hfi_redis_task_may_go_on(&own);
        else if (!hfi_redis_reply_is(request.reply, ""))
            status = hfi_redis_unexpected();
        freeReplyObject(request.reply);
    } while (again && status == HF_OK);
    return status;
}

hf_status hfi_redis_task_count(struct hfi_store *store, const char *queue,
                               int64_t counts[HF_TASK_STATES], const struct hfi_call *call)
{
    redisReply *reply;
    hf_status status = run(store, &(struct action){queue, "count", .shape = "iiii"}, &reply, call);
    for (size_t i = 0; status == HF_OK && i < HF_TASK_STATES; i++)
        counts[i] = reply ? reply->element[i]->integer : 0;
    freeReplyObject(reply);
    return status;
}

/* Sets *stopped if the visitor has had enough. */
static hf_status visit_page(const redisReply *rows, hf_task_state state, hf_task_fn visit,
                            void *arg, bool *stopped)
{
    for (size_t i = 0; !*stopped && i < rows->elements; i++) {
        if (!hfi_redis_reply_is(rows->element[i], "siiiissisi"))
            return hfi_redis_unexpected();
        redisReply *const *row = rows->element[i]->element;
        hf_task_info task = {.id = row[0]->str,
                             .state = state,
                             .size = (size_t)row[1]->integer,
                             .attempts = row[2]->integer,
                             .age_ms = row[3]->integer,
                             .due_ms = row[4]->integer,
                             .reason = row[5]->str,
                             .host = row[6]->str,
                             .user = hfi_stored_user(row[6]->str, row[6]->len),
                             .pid = row[7]->integer,
                             .label = row[8]->str,
                             .token = row[9]->integer};
        *stopped = visit(&task, arg) != 0;
    }
    return HF_OK;
}

hf_status hfi_redis_task_list(struct hfi_store *store, const char *queue, hf_task_state state,
                              hf_task_fn visit, void *arg)
{
    struct action page = {queue, "list", 3, {state}, .shape = "iia"};
    hf_status status = HF_OK;
    for (bool stopped = false; status == HF_OK && !stopped;) {
        redisReply *reply;
        status = run(store, &page, &reply, NULL);
        if (!reply)
            break;
        page.numbers[1] = reply->element[0]->integer;
        page.numbers[2] = reply->element[1]->integer;
        status = visit_page(reply->element[2], state, visit, arg, &stopped);
        freeReplyObject(reply);
    }
    return status;
}

hf_status hfi_redis_task_mend(struct hfi_store *store, const char *queue, const char *id,
                              enum hfi_dead_action action, int64_t *count)
{
    struct action page = {.queue = queue,
                          .name = action == HFI_DEAD_RETRY ? "retry" : "discard",
                          .number_count = 1,
                          .id = id,
                          .flags = HFI_REDIS_ONCE | HFI_REDIS_DURABLE,
                          .shape = "ii"};
    do {
        redisReply *reply;
        hf_status status = run(store, &page, &reply, NULL);
        if (!reply)
            return status;
        *count += reply->element[0]->integer;
        page.numbers[0] = reply->element[1]->integer;
        freeReplyObject(reply);
    } while (page.numbers[0] != 0);
    return HF_OK;
}
