#include "store/sql/store.h"

#include "store/sql/amend.h"
#include "store/sql/checkout.h"
#include "store/sql/collections/await.h"
#include "store/sql/collections/collections.h"
#include "store/sql/collections/schema.h"
#include "store/sql/locks.h"
#include "store/sql/operations.h"
#include "store/sql/peers/layout.h"
#include "store/sql/renewals.h"
#include "store/sql/rows/fence.h"
#include "store/sql/rows/update.h"
#include "store/sql/seats.h"
#include "store/sql/tasks/tasks.h"
#include "store/sql/waiting.h"
#include "store/sql/withdraw.h"

static void close_store(struct hfi_store *store)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    hfi_sql_stop_listening(sql);
    hfi_pool_destroy(&sql->pool);
    hfi_pool_destroy(&sql->user_pool);
    hfi_pool_destroy(&sql->collection_pool);
    hfi_pool_destroy(&sql->task_pool);
    hfi_pool_destroy(&sql->watch_pool);
    hfi_sql_pop_watch_destroy(&sql->pop_watch);
    pthread_mutex_destroy(&sql->tasks.cursors.mutex);
    hfi_sql_close_peer(sql);
    if (sql->dialect->close)
        sql->dialect->close(sql);
}

static bool tidy(struct hfi_store *store, const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    bool left = hfi_pool_tidy(&sql->pool, call);
    left |= hfi_pool_tidy(&sql->task_pool, call);
    return hfi_pool_tidy(&sql->collection_pool, call) || left;
}

static hf_status ping(struct hfi_store *store, const struct hfi_call *call)
{
    int64_t unix_ms;
    return store->ops->time(store, &unix_ms, call);
}

static void give_back(struct hfi_sql_connection **connection)
{
    if (*connection)
        hfi_sql_give(*connection);
}

static hf_status diagnose(struct hfi_store *store, hf_warning_fn warn, void *arg,
                          const struct hfi_call *call)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    HFI_CLEANUP(give_back) struct hfi_sql_connection *connection = NULL; /* `warn` may throw */
    hf_status status = hfi_sql_take(&sql->pool, false, &connection, call);
    return status == HF_OK ? sql->dialect->diagnose(connection, warn, arg, call) : status;
}

static hf_status schema(struct hfi_store *store, char **script)
{
    static const struct hfi_sql_part *const parts[] = {
        &hfi_sql_base_part,  &hfi_sql_amend_part,       &hfi_sql_withdraw_part, &hfi_sql_seats_part,
        &hfi_sql_fence_part, &hfi_sql_collections_part, &hfi_sql_task_part,
    };
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the elements are pointers */
    size_t count = sizeof parts / sizeof *parts;
    return hfi_sql_script(((struct hfi_sql *)store)->dialect, parts, count, script);
}

static const struct hfi_task_ops task_ops = {
    .add = hfi_sql_task_add,
    .add_in = hfi_sql_task_add_in,
    .take = hfi_sql_task_take,
    .release = hfi_sql_task_release,
    .renew = hfi_sql_renew,
    .queues = hfi_sql_task_queues,
    .count = hfi_sql_task_count,
    .list = hfi_sql_task_list,
    .mend = hfi_sql_task_mend,
};

static const struct hfi_row_ops row_ops = {.attempt = hfi_sql_update_rows,
                                           .check_fence = hfi_sql_check_fence};

static const struct hfi_store_ops ops = {
    .has_permits = true,
    .close = close_store,
    .tidy = tidy,
    .ping = ping,
    .claim = hfi_sql_claim,
    .release = hfi_sql_release,
    .withdraw = hfi_sql_withdraw,
    .renew = hfi_sql_renew,
    .keep_waiting = hfi_sql_keep_waiting,
    .amend = hfi_sql_amend,
    .inspect = hfi_sql_inspect,
    .inspect_many = hfi_sql_inspect_many,
    .list = hfi_sql_list,
    .revoke = hfi_sql_revoke,
    .time = hfi_sql_time,
    .diagnose = diagnose,
    .record_get = hfi_sql_record_get,
    .record_poll = hfi_sql_record_poll,
    .record_write = hfi_sql_record_write,
    .record_keys = hfi_sql_record_keys,
    .schema = schema,
    .find_schema = hfi_sql_find_schema,
    .rows = &row_ops,
    .tasks = &task_ops,
    .collections = &hfi_sql_collections,
};

hf_status hfi_sql_open(struct hfi_sql *sql, const struct hfi_sql_dialect *dialect,
                       struct hfi_url *url)
{
    sql->ops = ops;
    sql->ops.batches_at_once = dialect->batches_at_once;
    sql->ops.batch = dialect->call_many ? hfi_sql_batch : NULL;
    sql->store.ops = &sql->ops;
    sql->dialect = dialect;
    hf_status status = sql->store.compat ? hfi_sql_open_peer(sql, url) : HF_OK;
    if (status != HF_OK)
        return status;
    pthread_mutex_init(&sql->tasks.cursors.mutex, NULL);
    sql->pool_ops = dialect->pool;
    sql->pool_ops.would_orphan = dialect->running_sessions ? hfi_sql_would_orphan : NULL;
    hfi_pool_init(&sql->pool, &sql->store, hfi_store_pool_event, &sql->pool_ops,
                  dialect->pool_limit);
    hfi_pool_init(&sql->user_pool, &sql->store, hfi_store_pool_event, &sql->pool_ops, HFI_POOL_MAX);
    hfi_pool_init(&sql->collection_pool, &sql->store, hfi_store_pool_event, &sql->pool_ops,
                  dialect->pool_limit);
    hfi_pool_init(&sql->task_pool, &sql->store, hfi_store_pool_event, &sql->pool_ops,
                  dialect->pool_limit);
    hfi_pool_init(&sql->watch_pool, &sql->store, hfi_store_pool_event, &sql->pool_ops, 1);
    hfi_sql_pop_watch_init(&sql->pop_watch);
    return HF_OK;
}

hf_status hfi_sql_open_bare(struct hfi_sql *sql, const struct hfi_sql_dialect *dialect)
{
    sql->ops.rows = &row_ops;
    sql->store.ops = &sql->ops;
    sql->dialect = dialect;
    return HF_OK;
}
