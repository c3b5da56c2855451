/* Adding a task in the caller's transaction, with plain statements, since MySQL's routines commit.
 *
 * That transaction may stay open for long. So it locks no row but the task's own, and a dead one
 * that this replaces. It may also hold what the client's own connections would wait for: SQLite's
 * write lock, or the last of a pooler's server connections. So those are used as little as can be.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/sql/borrow.h"
#include "store/sql/tasks/tasks.h"

/* Others learn of a task that is delayed for longer when they next ask. */
enum { WAKING_DELAY_MS = 1000 };

static const char look_source[] =
#include "task_look.sql.inc"
    ;

struct adding {
    struct hfi_sql *sql;
    struct hfi_sql_connection *theirs;
    const struct hfi_task_add *add;
    struct hfi_sql_task_path path;
    const struct hfi_call *call;
    /* MySQL keeps a task that a statement finds in its way locked, which would stop its worker. */
    bool must_look;
    bool saw_dead; /* in the latest look() */
};

static hf_status refuse_elsewhere(void)
{
    return hfi_fail(HF_INVALID, "your connection does not lead to the client's tables, so no "
                                "worker would find the task; use the same database and schema");
}

/* Never 0. */
static uint64_t hash_of(const struct hfi_sql_cell *home)
{
    return hfi_hash(0, home->data, home->size) | 1;
}

/* On a connection of the client's own: creates the tables, and notes where they are. HF_CONFLICT if
 * the id is taken. */
static hf_status look(struct adding *it)
{
    enum { HOME = HFI_SQL_FORMAT_COLUMN + 1, DEAD, NOT_KILLED, COLUMNS };
    struct hfi_sql_value path = hfi_sql_string(HFI_SQL_BYTES, it->path.text);
    struct hfi_sql_result result;
    hf_status status =
        hfi_sql_read_tasks(&it->sql->store, look_source, &path, COLUMNS, &result, it->call);
    if (status != HF_OK)
        return status;
    const struct hfi_sql_cell *row = hfi_sql_row(&result, 0);
    it->sql->tasks.home = hash_of(&row[HOME]);
    it->saw_dead = hfi_sql_cell_number(&row[DEAD], 0) == 1;
    status = hfi_sql_check_not_killed(&row[NOT_KILLED]);
    if (status == HF_OK && row[DEAD].data && !it->saw_dead)
        status = HF_CONFLICT;
    hfi_sql_result_free(&result);
    return status;
}

/* Runs a statement that may use macros on the caller's connection. */
static hf_status run(struct adding *it, const char *source, const struct hfi_sql_value *values,
                     size_t count, struct hfi_sql_result *result)
{
    struct hfi_sql_text text = {0};
    hfi_sql_expand(&text, it->sql->dialect->macros, source);
    *result = (struct hfi_sql_result){0};
    hf_status status = hfi_sql_text_status(&text);
    if (status == HF_OK && text.size > 0)
        status = hfi_sql_query(it->theirs, text.data, values, count, result, it->call);
    free(text.data);
    return status;
}

/* HF_CONFLICT if the statement changes no row. */
static hf_status change(struct adding *it, const char *source, const struct hfi_sql_value *values,
                        size_t count)
{
    struct hfi_sql_result result;
    hf_status status = run(it, source, values, count, &result);
    if (status == HF_OK && result.affected == 0)
        status = HF_CONFLICT;
    hfi_sql_result_free(&result);
    return status;
}

static hf_status insert(struct adding *it)
{
    const struct hfi_task_add *add = it->add;
    const struct hfi_sql_value values[] = {
        hfi_sql_string(HFI_SQL_BYTES, it->path.text),
        HFI_SQL_QUEUE(&it->sql->store, add->queue),
        hfi_sql_string(HFI_SQL_BYTES, add->id),
        {.type = HFI_SQL_BYTES, .data = add->data, .size = add->size},
        hfi_sql_number(hfi_bucket(add->id)),
        hfi_sql_number((int64_t)add->size),
        hfi_sql_number(add->delay_ms > 0 ? HF_TASK_DELAYED : HF_TASK_READY),
        hfi_sql_number(add->delay_ms * 1000),
    };
#define INSERT_TASK(due)                                                                           \
    "{insert_new} INTO {in_main}holdfast_tasks"                                                    \
    " (path, space, queue, id, value, bucket, size, state, due, added)"                            \
    " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, " due ", {plain_clock}){unless_present}"
    return change(it, add->delay_ms > 0 ? INSERT_TASK("$9 + {plain_clock}") : INSERT_TASK("$9"),
                  values, sizeof values / sizeof *values);
}

/* On a file the insert before this has taken the write lock, so no renewal is later than `now`. */
static hf_status delete_dead(struct adding *it)
{
    char lease_over[96] = "due <= {lease_clock}";
    if (it->sql->dialect->lease_clock) { /* which a reboot sets back: see earlier_boot.sql */
        int64_t now = it->sql->dialect->lease_clock();
        snprintf(lease_over, sizeof lease_over, "due <= %" PRId64 " OR renewed > %" PRId64, now,
                 now);
    }
    char statement[256];
    snprintf(statement, sizeof statement,
             "{delete_tasks} FROM {in_main}holdfast_tasks WHERE path = $1"
             " AND (state = 3 OR (state = 2 AND last_attempt = 1 AND (%s)))",
             lease_over);
    struct hfi_sql_value path = hfi_sql_string(HFI_SQL_BYTES, it->path.text);
    return change(it, statement, &path, 1);
}

/* The task in the way may also be finished between the statements. */
static hf_status insert_or_replace(struct adding *it)
{
    if (it->must_look && !it->saw_dead)
        return insert(it);
    hf_status status = it->must_look ? HF_CONFLICT : insert(it);
    if (status == HF_CONFLICT && ((status = delete_dead(it)) == HF_OK || status == HF_CONFLICT))
        status = insert(it);
    return status;
}

/* The place that was noted may be out of date, as after a restart. */
static hf_status check_home(struct adding *it)
{
    struct hfi_sql_result result;
    hf_status status = run(it, "SELECT {task_home}", NULL, 0, &result);
    uint64_t home = result.rows == 1 ? hash_of(hfi_sql_row(&result, 0)) : 0;
    hfi_sql_result_free(&result);
    if (status != HF_OK || home == it->sql->tasks.home)
        return status;
    status = look(it);
    if (status != HF_OK && status != HF_CONFLICT)
        return status;
    return home == it->sql->tasks.home ? HF_OK : refuse_elsewhere();
}

static hf_status wake_at_commit(struct adding *it)
{
    const struct hfi_sql_value values[] = {HFI_SQL_QUEUE(&it->sql->store, it->add->queue)};
    struct hfi_sql_result result;
    hf_status status = run(it, "{wake_at_commit}", values, 2, &result);
    hfi_sql_result_free(&result);
    return status;
}

static hf_status add_under_savepoint(struct adding *it)
{
    hf_status status = hfi_sql_savepoint(it->theirs);
    if (status == HF_OK)
        status = insert_or_replace(it);
    if (status == HF_OK || status == HF_CONFLICT) {
        hf_status home = check_home(it);
        status = home == HF_OK ? status : home;
    }
    if (status == HF_OK && it->add->delay_ms < WAKING_DELAY_MS)
        status = wake_at_commit(it);
    return hfi_sql_settle(it->theirs, status);
}

/* To PostgreSQL, a task in the way that is newer than the caller's snapshot is a serialization
 * failure. The savepoint has kept the transaction alive. */
static hf_status unless_duplicate(struct adding *it, hf_status status)
{
    char cause[HFI_MESSAGE_SIZE];
    hfi_save_error(cause);
    return look(it) == HF_CONFLICT ? HF_CONFLICT : hfi_fail(status, "%s", cause);
}

static hf_status add_on_server(struct adding *it)
{
    bool looked = it->must_look || !it->sql->tasks.home;
    hf_status status = looked ? look(it) : HF_OK;
    if (status == HF_OK)
        status = add_under_savepoint(it);
    if (it->theirs->fault == HFI_SQL_NO_TABLE && !looked && (status = look(it)) == HF_OK) {
        looked = true;
        status = add_under_savepoint(it);
    }
    if (it->theirs->fault == HFI_SQL_NO_TABLE && looked && status == HF_INVALID)
        return refuse_elsewhere();
    return it->theirs->fault == HFI_SQL_RETRY && !it->must_look ? unless_duplicate(it, status)
                                                                : status;
}

/* Only the caller can write to the file now, and its DDL is undone by a rollback like any write. */
static hf_status create_tables(struct adding *it)
{
    struct hfi_sql_text text = {0};
    hfi_sql_expand(&text, it->sql->dialect->macros, hfi_sql_task_part.tables);
    hf_status status = hfi_sql_text_status(&text);
    for (char *rest = text.data; status == HF_OK && strchr(rest, ';');)
        status = hfi_sql_query(it->theirs, strsep(&rest, ";"), NULL, 0, NULL, it->call);
    free(text.data);
    return status;
}

static hf_status add_to_file(struct adding *it)
{
    if (!it->sql->dialect->is_own_file(it->theirs))
        return refuse_elsewhere();
    hf_status status = hfi_sql_savepoint(it->theirs);
    if (status == HF_OK)
        status = insert_or_replace(it);
    if (it->theirs->fault == HFI_SQL_NO_TABLE && (status = create_tables(it)) == HF_OK)
        status = insert_or_replace(it);
    return hfi_sql_settle(it->theirs, status);
}

hf_status hfi_sql_task_add_in(struct hfi_store *store, hf_connection theirs,
                              const struct hfi_task_add *add, const struct hfi_call *call)
{
    struct adding it = {.sql = (struct hfi_sql *)store,
                        .add = add,
                        .path = hfi_sql_task_path(store, add->queue, add->id),
                        .call = call,
                        .must_look = theirs.driver == HF_DRIVER_MYSQL};
    hf_status status = hfi_sql_borrow(it.sql, theirs, &it.theirs);
    if (status != HF_OK)
        return status;
    status = it.sql->dialect->is_own_file ? add_to_file(&it) : add_on_server(&it);
    hfi_sql_hand_back(it.theirs);
    return status;
}
