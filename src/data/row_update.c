/* The calls of <holdfast/row.h> that reach a database, and their retry loops. */
#include <inttypes.h>

#include "base/process.h"
#include "base/text.h"
#include "data/row_request.h"
#include "lock/outage.h"
#include "store/loader.h"

enum { LONGEST_PAUSE_MS = 100, LOCKED_PAUSE_MS = 2 };

/* Words the failures that a store leaves to the core. */
static hf_status explain(const struct hfi_row_update *update, hf_status status)
{
    const char *what = status == HF_NOT_FOUND  ? "does not exist"
                       : status == HF_BUSY     ? "is locked by another transaction"
                       : status == HF_CONFLICT ? "was changed by another writer"
                       : status == HF_FENCED   ? "has seen a later token"
                                               : NULL;
    const char *table = update->targets->ref.table;
    if (what && update->culprit)
        return hfi_row_fail(status, update->culprit, what);
    if (what)
        return hfi_fail(status, "a row that the update of '%s' needs %s", table, what);
    if (status == HF_IN_DOUBT)
        return hfi_fail(status, "%s; the update of '%s' may have applied", hf_last_error(), table);
    return status;
}

static void pause_after(hf_status status, unsigned attempt, const struct hfi_call *wait)
{
    hfi_back_off(attempt, status == HF_BUSY ? LOCKED_PAUSE_MS : LONGEST_PAUSE_MS, wait);
}

/* On the client's connections */

static hf_status give_up(hf_rows *rows, void *arg)
{
    (void)rows;
    (void)arg;
    return HF_CONFLICT;
}

/* A conflict invites the caller to try again, which is wrong if it was a successor that wrote. */
static bool is_fenced(struct hfi_store *store, struct hfi_row_update update)
{
    bool has_fence = false;
    for (size_t i = 0; i < update.count; i++)
        has_fence |= update.targets[i].ref.fence > 0;
    update.callback = give_up;
    return has_fence && store->ops->rows->attempt(store, &update) == HF_FENCED;
}

static hf_status run_privately(hf_client *client, struct hfi_row_update *update)
{
    struct hfi_call wait = {.deadline = update->terms.deadline,
                            .cancel = update->terms.cancel,
                            .shutdown = client->store->shutdown};
    hfi_time failing_since = 0;
    for (unsigned attempt = 0; !hfi_call_cancelled(&wait); attempt++) {
        hf_status status = client->store->ops->rows->attempt(client->store, update);
        if (update->refused)
            return status;
        bool again = status == HF_BUSY || status == HF_CONFLICT || hfi_is_outage(client, status);
        if (!again || hfi_now() >= wait.deadline)
            return status == HF_CONFLICT && is_fenced(client->store, *update)
                       ? HF_FENCED
                       : hfi_client_finish(client, explain(update, status));
        hfi_outage_note(client, &failing_since, hfi_client_finish(client, status));
        pause_after(status, attempt, &wait);
    }
    return hfi_call_check(&wait);
}

hf_status hf_rows_update(hf_client *client, const hf_row_ref *refs, size_t count, int64_t wait_ms,
                         const hf_row_options *options, hf_rows_fn update, void *arg)
{
    hf_status status = hfi_client_check(client);
    if (status != HF_OK)
        return status;
    if (!client->store->ops->rows)
        return hfi_fail(HF_UNSUPPORTED, "%s: only a SQL store has rows", client->url->shown);
    HFI_CLEANUP(hfi_row_update_free) struct hfi_row_update ours = {.callback = update, .arg = arg};
    status = hfi_row_update_init(&ours, refs, count, wait_ms, options);
    return status == HF_OK ? run_privately(client, &ours) : status;
}

struct one_row {
    hf_row_fn update;
    void *arg;
};

static hf_status update_one(hf_rows *rows, void *arg)
{
    const struct one_row *one = arg;
    return one->update(rows->list, one->arg);
}

hf_status hf_row_update(hf_client *client, const char *table, const hf_column *key,
                        size_t key_count, int64_t wait_ms, const hf_row_options *options,
                        hf_row_fn update, void *arg)
{
    hf_row_ref ref = hf_row_at(table, key, key_count);
    struct one_row one = {update, arg};
    return hf_rows_update(client, &ref, 1, wait_ms, options, update ? update_one : NULL, &one);
}

/* On the caller's connection */

/* A store without a URL, which only knows the connection's dialect. */
static hf_status open_bare_store(hf_connection connection, struct hfi_store **store)
{
    static const char *const schemes[] = {[HF_DRIVER_POSTGRES] = "postgres",
                                          [HF_DRIVER_MYSQL] = "mysql",
                                          [HF_DRIVER_SQLITE] = "sqlite"};
    static const struct hfi_driver *_Atomic loaded[sizeof schemes / sizeof *schemes];
    size_t kind = connection.driver;
    if (kind >= sizeof schemes / sizeof *schemes || !schemes[kind])
        return hfi_fail(HF_INVALID, "your connection names no driver; make it with "
                                    "hf_connection_postgres(), _mysql() or _sqlite()");
    const struct hfi_driver *driver = loaded[kind];
    hf_status status = hfi_process_init();
    if (status == HF_OK && !driver)
        status = hfi_load_driver(schemes[kind], &driver);
    if (status != HF_OK)
        return status;
    loaded[kind] = driver;
    *store = calloc(1, driver->size);
    return *store ? driver->open(*store, NULL) : hfi_no_memory();
}

static void free_bare_store(struct hfi_store **store)
{
    free(*store);
}

static hf_status run_inside(struct hfi_store *store, struct hfi_row_update *update)
{
    struct hfi_call wait = {.deadline = update->terms.deadline, .cancel = update->terms.cancel};
    for (unsigned attempt = 0; !hfi_call_cancelled(&wait); attempt++) {
        hf_status status = store->ops->rows->attempt(store, update);
        if (update->refused)
            return status;
        if ((status != HF_BUSY && status != HF_CONFLICT) || hfi_now() >= wait.deadline)
            return explain(update, status);
        /* Only a read that locks can see past the caller's snapshot. */
        update->optimistic = false;
        pause_after(status, attempt, &wait);
    }
    return hfi_call_check(&wait);
}

hf_status hf_rows_update_in(hf_connection connection, const hf_row_ref *refs, size_t count,
                            int64_t wait_ms, const hf_row_options *options, hf_rows_fn update,
                            void *arg)
{
    HFI_CLEANUP(hfi_row_update_free)
    struct hfi_row_update ours = {.terms.theirs = &connection, .callback = update, .arg = arg};
    HFI_CLEANUP(free_bare_store) struct hfi_store *store = NULL;
    hf_status status = hfi_row_update_init(&ours, refs, count, wait_ms, options);
    if (status == HF_OK)
        status = open_bare_store(connection, &store);
    return status == HF_OK ? run_inside(store, &ours) : status;
}

hf_status hf_fence_check(hf_connection connection, const char *name, int64_t token, int64_t wait_ms)
{
    if (hfi_check_name("name", name) != HF_OK)
        return HF_INVALID;
    if (token <= 0)
        return hfi_fail(HF_INVALID, "a token is positive, and %" PRId64 " is not", token);
    struct hfi_row_terms terms = {.theirs = &connection, .deadline = hfi_after(hfi_now(), wait_ms)};
    HFI_CLEANUP(free_bare_store) struct hfi_store *store = NULL;
    hf_status status = open_bare_store(connection, &store);
    if (status != HF_OK)
        return status;
    for (unsigned attempt = 0;; attempt++) {
        status = store->ops->rows->check_fence(store, &terms, name, token);
        if (status != HF_BUSY || hfi_now() >= terms.deadline)
            break;
        pause_after(status, attempt, &(struct hfi_call){.deadline = terms.deadline});
    }
    if (status == HF_BUSY)
        return hfi_fail(status, "the fence of '%s' is locked by another transaction", name);
    if (status == HF_FENCED)
        return hfi_fail(status, "the database has seen a later token of '%s' than %" PRId64, name,
                        token);
    return status;
}
