#include "data/names.h"

#include <string.h>

#include "base/text.h"
#include "data/history.h"
#include "data/record.h"
#include "lock/admin.h"
#include "store/task.h"
#include "store/unreadable.h"

hf_status hfi_check_listing(const hf_client *client, const char **prefix)
{
    if (!*prefix)
        *prefix = "";
    hf_status status = hfi_client_check(client);
    return status == HF_OK && **prefix ? hfi_check_name("prefix", *prefix) : status;
}

hf_status hfi_each_lock(hf_client *client, const char *prefix, int64_t *unreadable,
                        hf_lock_info_fn visit, void *arg)
{
    hf_status status = HF_OK;
    if (client->store->ops->find_schema) {
        struct hfi_call call = hfi_store_call(client->store);
        status = hfi_client_finish(client, HFI_ASK_STORE(client, &call, find_schema));
    }
    if (status == HF_OK)
        return hfi_list(client, prefix, unreadable, visit, arg);
    return status == HF_NOT_FOUND ? HF_OK : status;
}

struct walk {
    struct hfi_name_visitor base;
    hf_client *client;
    hf_status status; /* of a visit that failed */
    int64_t *unreadable;
    void *arg;
};

/* Takes the failure to read one name, and returns whether the walk goes on. */
static bool survive(struct walk *walk, const char *name, hf_status status)
{
    if (hfi_is_unreadable(status))
        hfi_pass_over(walk->client->store, name, walk->unreadable);
    else
        walk->status = status;
    return walk->status == HF_OK;
}

static hf_status finish(const struct walk *walk, hf_status listed)
{
    return walk->status == HF_OK ? hfi_client_finish(walk->client, listed) : walk->status;
}

struct job_walk {
    struct walk walk;
    const char *prefix;
    size_t mark_at;  /* in a key, where '/' and the name start, or '#' and its hash */
    bool names_only; /* `visit` needs no time, so most records need no reading */
    hfi_job_fn visit;
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool visit_history(struct job_walk *jobs, const char *key)
{
    struct walk *walk = &jobs->walk;
    struct hfi_call call = hfi_store_call(walk->client->store);
    HFI_CLEANUP(hfi_history_free) struct hfi_history history;
    hf_status status = hfi_history_read(walk->client, key, &history, &call);
    if (status != HF_OK)
        return survive(walk, key, status);
    if (!history.name || !starts_with(history.name, jobs->prefix))
        return true;
    return jobs->visit(history.name, hfi_history_last_success(&history), walk->arg) == 0;
}

static bool visit_key(struct hfi_name_visitor *base, const char *key)
{
    struct job_walk *jobs = (struct job_walk *)base;
    if (strlen(key) <= jobs->mark_at + 1 || hfi_check_name("key", key) != HF_OK)
        return true;
    const char *mark = key + jobs->mark_at;
    if (*mark == '#')
        return visit_history(jobs, key);
    if (*mark != '/' || !starts_with(mark + 1, jobs->prefix))
        return true;
    return jobs->names_only ? jobs->visit(mark + 1, 0, jobs->walk.arg) == 0
                            : visit_history(jobs, key);
}

/* The store cannot apply the prefix, since the key of a long name has only its hash. */
static hf_status walk_jobs(hf_client *client, const char *prefix, int64_t *unreadable,
                           bool names_only, hfi_job_fn visit, void *arg)
{
    if (!client->store->ops->record_keys) /* so no job has a history */
        return HF_OK;
    char start[HF_NAME_MAX + 1];
    hfi_record_key(start, HFI_HISTORY_KIND, "");
    struct job_walk jobs = {
        {{visit_key}, client, HF_OK, .arg = arg}, prefix, strlen(start) - 1, names_only, visit};
    jobs.walk.unreadable = unreadable;
    start[jobs.mark_at] = '\0';
    struct hfi_store *store = client->store;
    return finish(&jobs.walk, store->ops->record_keys(store, start, &jobs.walk.base));
}

hf_status hfi_each_job(hf_client *client, const char *prefix, int64_t *unreadable, hfi_job_fn visit,
                       void *arg)
{
    return walk_jobs(client, prefix, unreadable, false, visit, arg);
}

struct queue_walk {
    struct walk walk;
    hfi_queue_fn visit;
};

static bool visit_queue(struct hfi_name_visitor *base, const char *name)
{
    struct queue_walk *queues = (struct queue_walk *)base;
    struct walk *walk = &queues->walk;
    if (hfi_check_name("name", name) != HF_OK)
        return true;
    int64_t counts[HF_TASK_STATES];
    hf_status status = hf_task_count(walk->client, name, counts);
    if (status != HF_OK)
        return survive(walk, name, status);
    for (size_t state = 0; state < HF_TASK_STATES; state++)
        if (counts[state] > 0)
            return queues->visit(name, counts, walk->arg) == 0;
    return true;
}

hf_status hfi_each_queue(hf_client *client, const char *prefix, int64_t *unreadable,
                         hfi_queue_fn visit, void *arg)
{
    struct hfi_store *store = client->store;
    if (!store->ops->tasks)
        return HF_OK;
    struct queue_walk queues = {{{visit_queue}, client, HF_OK, .arg = arg}, visit};
    queues.walk.unreadable = unreadable;
    return finish(&queues.walk, store->ops->tasks->queues(store, prefix, &queues.walk.base));
}

struct caller {
    hf_name_fn visit;
    void *arg;
};

static int tell_lock(const hf_lock_info *lock, void *arg)
{
    const struct caller *caller = arg;
    return caller->visit(lock->name, caller->arg);
}

static int tell_job(const char *name, int64_t last_success_ms, void *arg)
{
    (void)last_success_ms;
    const struct caller *caller = arg;
    return caller->visit(name, caller->arg);
}

hf_status hf_names(hf_client *client, hf_name_kind kind, const char *prefix, hf_name_fn visit,
                   void *arg)
{
    hf_status status = hfi_check_listing(client, &prefix);
    if (status != HF_OK)
        return status;
    if (!visit)
        return hfi_fail(HF_INVALID, "the callback is NULL");
    struct caller caller = {visit, arg};
    int64_t unreadable = 0;
    if (kind == HF_NAMES_LOCKS)
        return hfi_each_lock(client, prefix, &unreadable, tell_lock, &caller);
    if (kind == HF_NAMES_JOBS)
        return walk_jobs(client, prefix, &unreadable, true, tell_job, &caller);
    return hfi_fail(HF_INVALID, "%d is not a kind of name", (int)kind);
}
