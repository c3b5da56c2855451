/* One attempt.
 *
 *   pessimistic:  BEGIN, lock the rows, the callback, write, COMMIT
 *   optimistic:   read the rows, the callback, BEGIN, lock them, compare versions, write, COMMIT
 *
 * An optimistic write of a lone row is instead one UPDATE, which compares the version itself. */
#include "store/sql/rows/update.h"

#include <inttypes.h>

#include "store/sql/rows/work.h"

/* Two readings of each row. The callback's columns point into the one that it was given. */
struct reading {
    struct hfi_sql_result unlocked;
    struct hfi_sql_result locked;
};

struct attempt {
    struct hfi_row_update *update;
    struct hfi_sql_work work; /* the store's connection is given up for an optimistic callback */
    struct reading *readings;
    hf_rows rows;
};

static hf_status read_row(struct attempt *attempt, size_t at, enum hfi_sql_verb verb,
                          struct hfi_sql_result *found)
{
    const hf_row_ref *ref = attempt->update->culprit = &attempt->update->targets[at].ref;
    hf_status status =
        hfi_sql_work_run(&attempt->work, hfi_sql_select_row(attempt->work.sql, ref, verb), found);
    if (status != HF_OK)
        return status;
    hfi_reached(&attempt->work.sql->store);
    if (found->rows > 1)
        return hfi_fail(HF_INVALID, "the key matches more than one row of '%s'", ref->table);
    return found->rows == 1 ? HF_OK : HF_NOT_FOUND;
}

static hf_status lock_row(struct attempt *attempt, size_t at)
{
    struct hfi_sql_work *work = &attempt->work;
    const hf_row_ref *ref = attempt->update->culprit = &attempt->update->targets[at].ref;
    hf_status status = HF_OK;
    if (work->terms->theirs &&
        !work->sql->dialect->locks_rows) /* its BEGIN may have been DEFERRED */
        status = hfi_sql_work_run(work, hfi_sql_write_nothing(work->sql, ref), NULL);
    return status == HF_OK ? read_row(attempt, at, HFI_SQL_LOCK, &attempt->readings[at].locked)
                           : status;
}

static hf_status begin(struct attempt *attempt)
{
    attempt->update->culprit = &attempt->update->targets->ref;
    hf_status status = hfi_sql_work_begin(&attempt->work);
    return status == HF_OK ? hfi_sql_work_limit(&attempt->work, false) : status;
}

static hf_status show_row(struct attempt *attempt, size_t at, const struct hfi_sql_result *found)
{
    hf_column *columns = calloc(found->columns, sizeof *columns);
    if (!columns)
        return hfi_no_memory();
    for (size_t i = 0; i < found->columns; i++) {
        const struct hfi_sql_cell *cell = &hfi_sql_row(found, 0)[i];
        columns[i] = hf_column_bytes(hfi_sql_column_name(found, i), cell->data, cell->size);
    }
    attempt->rows.list[at] = (hf_row){.rows = &attempt->rows,
                                      .ref = &attempt->update->targets[at].ref,
                                      .columns = columns,
                                      .count = found->columns};
    return HF_OK;
}

static hf_status decide(struct attempt *attempt)
{
    hf_status status = hfi_sql_work_pause(&attempt->work);
    for (size_t i = 0; i < attempt->update->count && status == HF_OK; i++) {
        const struct reading *reading = &attempt->readings[i];
        status =
            show_row(attempt, i, attempt->work.optimistic ? &reading->unlocked : &reading->locked);
    }
    if (status == HF_OK)
        status = attempt->update->decide(attempt->update, &attempt->rows);
    return status == HF_OK ? hfi_sql_work_resume(&attempt->work) : status;
}

static bool has_writes(const struct attempt *attempt)
{
    bool writes = attempt->rows.inserts != NULL;
    for (size_t i = 0; i < attempt->update->count; i++)
        writes |= attempt->rows.list[i].change_count > 0;
    return writes;
}

/* A column that is not there reads as NULL. */
static struct hfi_sql_cell cell_in(const struct hfi_sql_result *found, const char *column)
{
    for (size_t i = 0; column && i < found->columns; i++)
        if (strcmp(hfi_sql_column_name(found, i), column) == 0)
            return hfi_sql_row(found, 0)[i];
    return (struct hfi_sql_cell){.type = HFI_SQL_NULL};
}

static bool are_alike(struct hfi_sql_cell a, struct hfi_sql_cell b)
{
    return a.type == b.type && a.size == b.size &&
           (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* A lock keeps out only other transactions. This one may have changed the row since it was read: in
 * the callback, through a trigger, or under a name that only the database knows to be the same row,
 * such as another key or a view. To write over that change would lose it. */
static hf_status refuse_overwrite(struct attempt *attempt, size_t at)
{
    const hf_row *row = &attempt->rows.list[at];
    struct hfi_sql_result now = {0};
    hf_status status = read_row(attempt, at, HFI_SQL_LOCK, &now);
    for (size_t i = 0; i < row->change_count && (status == HF_OK || status == HF_NOT_FOUND); i++) {
        const char *column = row->changes[i].name;
        if (status == HF_NOT_FOUND ||
            !are_alike(cell_in(&attempt->readings[at].locked, column), cell_in(&now, column)))
            status = hfi_fail(HF_INVALID,
                              "the update would overwrite its own change to '%s' in a row of '%s': "
                              "the row is named twice, or the callback or a trigger has written it",
                              column, row->ref->table);
    }
    hfi_sql_result_free(&now);
    return status;
}

/* The guards matter even under a lock, for a view of a table that has no locks. */
static hf_status write_row(struct attempt *attempt, const hf_row *row, bool alone)
{
    struct hfi_sql_work *work = &attempt->work;
    attempt->update->culprit = row->ref;
    struct hfi_sql_statement statement = hfi_sql_update_row(work->sql, row, work->optimistic);
    struct hfi_sql_result result = {0};
    hf_status status = alone ? hfi_sql_work_run_alone(work, statement, &result)
                             : hfi_sql_work_run(work, statement, &result);
    if (status == HF_OK && work->optimistic && result.affected == 0)
        status = HF_CONFLICT;
    else if (status == HF_OK && !alone && result.affected != 1)
        status = hfi_fail(HF_INVALID, "the update of '%s' would write %" PRId64 " rows, not one",
                          row->ref->table, result.affected);
    hfi_sql_result_free(&result);
    return status;
}

/* Whether all that it needs is one optimistic write, which is safe without a transaction. */
static bool is_lone(const struct attempt *attempt)
{
    return attempt->work.optimistic && attempt->update->count == 1 && !attempt->rows.inserts &&
           !attempt->work.terms->theirs;
}

static hf_status check_tables(struct attempt *attempt)
{
    const struct hfi_sql_row_dialect *dialect = attempt->work.sql->dialect->rows;
    struct hfi_call call = hfi_sql_work_call(&attempt->work);
    return dialect->check_tables
               ? dialect->check_tables(attempt->work.connection, &attempt->rows, &call)
               : HF_OK;
}

/* Every row is locked by now. */
static hf_status write_all(struct attempt *attempt)
{
    struct hfi_sql_work *work = &attempt->work;
    hf_status status = check_tables(attempt);
    if (status != HF_OK || !has_writes(attempt))
        return status;
    status = hfi_sql_work_limit(work, true);
    bool written = work->terms->theirs != NULL; /* perhaps, by the callback */
    for (size_t i = 0; i < attempt->update->count && status == HF_OK; i++) {
        if (attempt->rows.list[i].change_count == 0)
            continue;
        if (written)
            status = refuse_overwrite(attempt, i);
        if (status == HF_OK)
            status = write_row(attempt, &attempt->rows.list[i], false);
        written = true;
    }
    if (status == HF_OK)
        attempt->update->culprit = NULL;
    for (const struct hfi_row_insert *insert = attempt->rows.inserts; insert && status == HF_OK;
         insert = insert->next)
        status = hfi_sql_work_run(
            work, hfi_sql_insert_row(work->sql, attempt->update->schema, insert), NULL);
    return status == HF_OK ? hfi_sql_work_commit(work) : status;
}

static hf_status run_pessimistic(struct attempt *attempt)
{
    hf_status status = begin(attempt);
    for (size_t i = 0; i < attempt->update->count && status == HF_OK; i++)
        status = lock_row(attempt, i);
    if (status == HF_OK)
        status = decide(attempt);
    return status == HF_OK ? write_all(attempt) : status;
}

/* A NULL counts as 0. */
static int64_t number_in(const struct hfi_sql_result *found, const char *column)
{
    struct hfi_sql_cell cell = cell_in(found, column);
    return hfi_sql_cell_number(&cell, 0);
}

static hf_status validate(struct attempt *attempt, size_t at)
{
    hf_status status = lock_row(attempt, at);
    if (status != HF_OK)
        return status == HF_NOT_FOUND ? HF_CONFLICT : status;
    const hf_row *row = &attempt->rows.list[at];
    const struct hfi_sql_result *now = &attempt->readings[at].locked;
    if (number_in(now, row->ref->fence_column) > row->ref->fence)
        return HF_FENCED;
    return number_in(now, row->ref->version_column) == row->version ? HF_OK : HF_CONFLICT;
}

static hf_status run_optimistic(struct attempt *attempt)
{
    struct hfi_sql_work *work = &attempt->work;
    hf_status status = hfi_sql_work_limit(work, false);
    for (size_t i = 0; i < attempt->update->count && status == HF_OK; i++)
        status = read_row(attempt, i, HFI_SQL_READ, &attempt->readings[i].unlocked);
    if (!work->terms->theirs)
        hfi_sql_work_end(work, status);
    if (status == HF_OK)
        status = decide(attempt);
    if (status != HF_OK || (is_lone(attempt) && !has_writes(attempt)))
        return status;

    if (!work->connection && (status = hfi_sql_work_connect(work)) != HF_OK)
        return status;
    if (is_lone(attempt)) {
        /* In a table that cannot roll back, the UPDATE is the commit, even after a BEGIN. */
        status = check_tables(attempt);
        if (status == HF_INVALID || work->sql->dialect->rows->times_lone_update)
            return write_row(attempt, attempt->rows.list, true);
    }
    if (status == HF_OK)
        status = begin(attempt);
    for (size_t i = 0; i < attempt->update->count && status == HF_OK; i++)
        status = validate(attempt, i);
    return status == HF_OK ? write_all(attempt) : status;
}

/* The work is still open here only if the callback has thrown an exception. */
static void end_attempt(struct attempt *attempt)
{
    hfi_sql_work_end(&attempt->work, HF_CANCELLED);
    hfi_rows_free(&attempt->rows);
    for (size_t i = 0; attempt->readings && i < attempt->update->count; i++) {
        hfi_sql_result_free(&attempt->readings[i].unlocked);
        hfi_sql_result_free(&attempt->readings[i].locked);
    }
    free(attempt->readings);
}

hf_status hfi_sql_update_rows(struct hfi_store *store, struct hfi_row_update *update)
{
    struct hfi_sql *sql = (struct hfi_sql *)store;
    /* A SQLite transaction that has read can no longer wait for the lock, so it locks first. */
    bool optimistic = update->optimistic && (sql->dialect->locks_rows || !update->terms.theirs);
    HFI_CLEANUP(end_attempt)
    struct attempt attempt = {
        .update = update,
        .work = {.sql = sql, .terms = &update->terms, .optimistic = optimistic},
        .readings = calloc(update->count, sizeof *attempt.readings),
        .rows = {.update = update, .list = calloc(update->count, sizeof(hf_row))}};
    hf_status status = attempt.readings && attempt.rows.list ? hfi_sql_work_connect(&attempt.work)
                                                             : hfi_no_memory();
    if (status == HF_OK)
        status = optimistic ? run_optimistic(&attempt) : run_pessimistic(&attempt);
    return hfi_sql_work_end(&attempt.work, status);
}
