#include "store/sql/rows/work.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/process.h"
#include "store/sql/address.h"
#include "store/sql/borrow.h"
#include "store/sql/checkout.h"
#include "store/sql/routine.h"

/* A wait for a lock is cut into slices, so that a silent server is noticed and an abandoned wait
 * soon ends there. On the caller's connection only a cancel needs that. Its slices outlast the
 * second after which PostgreSQL looks for a deadlock, since the caller's own locks stay between
 * them. */
enum { SLICE_MS = 1000, CANCELLABLE_SLICE_MS = 1500, LONGEST_SLICE_MS = 3600000 };

/* Long enough for another's commit. */
enum { SHORTEST_WAIT_MS = 100 };

static int64_t slice_ms(const struct hfi_sql_work *work, bool patient)
{
    const struct hfi_row_terms *terms = work->terms;
    int64_t most = !terms->theirs  ? SLICE_MS
                   : terms->cancel ? CANCELLABLE_SLICE_MS
                                   : LONGEST_SLICE_MS;
    int64_t left = terms->deadline - hfi_now();
    if (work->sql->dialect->rows->waits_twice && left > SHORTEST_WAIT_MS * HFI_MS)
        left /= 2;
    left = hfi_min(left, most * HFI_MS);
    return hfi_max((left + HFI_MS - 1) / HFI_MS, patient ? SHORTEST_WAIT_MS : 0);
}

struct hfi_call hfi_sql_work_call(const struct hfi_sql_work *work)
{
    struct hfi_call call = hfi_store_call(&work->sql->store);
    call.cancel = work->terms->cancel;
    return call;
}

/* Comes before a write, which a cancel would otherwise find already sent. */
static hf_status check_cancelled(const struct hfi_sql_work *work)
{
    struct hfi_call call = hfi_sql_work_call(work);
    return hfi_call_cancelled(&call) ? hfi_call_check(&call) : HF_OK;
}

/* On the caller's connection a collision is final: see hfi_sql_settle(). */
static hf_status classify(const struct hfi_sql_work *work, hf_status status)
{
    if (status == HF_UNAVAILABLE && work->connection->fault == HFI_SQL_LOCK_TIMEOUT)
        return HF_BUSY;
    if (status == HF_UNAVAILABLE && work->connection->fault == HFI_SQL_RETRY &&
        !work->terms->theirs)
        return work->optimistic ? HF_CONFLICT : HF_BUSY;
    return status;
}

/* Completes the statement, and gives the call with which to run it. */
static struct hfi_call limit_wait(const struct hfi_sql_work *work,
                                  struct hfi_sql_statement *statement)
{
    const struct hfi_sql_row_dialect *dialect = work->sql->dialect->rows;
    enum hfi_sql_verb verb = statement->verb;
    int64_t ms = slice_ms(work, work->optimistic || verb >= HFI_SQL_UPDATE);
    struct hfi_call call = hfi_sql_work_call(work);
    if (verb != HFI_SQL_READ && dialect->limit_statement) {
        dialect->limit_statement(work->connection, &statement->text, verb, ms);
        call.deadline = hfi_after(call.deadline, SLICE_MS);
    } else if (verb != HFI_SQL_READ) {
        call.deadline = hfi_after(hfi_now(), ms);
    }
    if (verb == HFI_SQL_READ || verb == HFI_SQL_LOCK)
        hfi_sql_add(&statement->text, " LIMIT 2");
    if (verb == HFI_SQL_LOCK && dialect->lock)
        hfi_sql_add(&statement->text, " %s%s", dialect->lock, ms > 0 ? "" : " NOWAIT");
    return call;
}

static hf_status send(struct hfi_sql_work *work, struct hfi_sql_statement *statement,
                      struct hfi_sql_result *result, const struct hfi_call *call)
{
    hf_status status = statement->text.failed || statement->values.failed ? hfi_no_memory()
                                                                          : check_cancelled(work);
    if (status == HF_OK)
        status = hfi_sql_query(work->connection, statement->text.data,
                               (void *)statement->values.data, statement->count, result, call);
    free(statement->text.data);
    free(statement->values.data);
    return classify(work, status);
}

hf_status hfi_sql_work_run(struct hfi_sql_work *work, struct hfi_sql_statement statement,
                           struct hfi_sql_result *result)
{
    struct hfi_call call = limit_wait(work, &statement);
    return send(work, &statement, result, &call);
}

/* Runs the statement that commits, which the caller's cancel must not leave in doubt. Only
 * hf_shutdown() may, since a commit can wait long for a replica. */
static hf_status commit(struct hfi_sql_work *work, struct hfi_sql_statement *statement,
                        struct hfi_sql_result *result, struct hfi_call call)
{
    call.cancel = NULL;
    hf_status status = send(work, statement, result, &call);
    const struct hfi_sql_dialect *dialect = work->sql->dialect;
    if (status == HF_OK && dialect->confirm && (!result || result->affected > 0))
        return dialect->confirm(work->connection, &call) == HF_OK ? HF_OK : HF_IN_DOUBT;
    return hfi_sql_in_doubt(work->connection) ? HF_IN_DOUBT : status;
}

hf_status hfi_sql_work_run_alone(struct hfi_sql_work *work, struct hfi_sql_statement statement,
                                 struct hfi_sql_result *result)
{
    struct hfi_call call = limit_wait(work, &statement);
    return commit(work, &statement, result, call);
}

/* On SQLite this takes the lock, which is the whole file's. */
hf_status hfi_sql_work_begin(struct hfi_sql_work *work)
{
    if (work->terms->theirs)
        return HF_OK;
    struct hfi_sql_statement statement = {.verb = HFI_SQL_BEGIN};
    hfi_sql_expand(&statement.text, work->sql->dialect->macros, "{begin}");
    return hfi_sql_work_run(work, statement, NULL);
}

hf_status hfi_sql_work_commit(struct hfi_sql_work *work)
{
    if (work->terms->theirs)
        return HF_OK;
    struct hfi_sql_statement statement = {0};
    hfi_sql_add(&statement.text, "COMMIT");
    return commit(work, &statement, NULL, hfi_sql_work_call(work));
}

static hf_status restore_settings(struct hfi_sql_work *work)
{
    struct hfi_sql_undo undo = work->undo;
    *work->undo.statement = '\0';
    return *undo.statement ? hfi_sql_query_theirs(work->connection, undo.statement, NULL) : HF_OK;
}

hf_status hfi_sql_work_limit(struct hfi_sql_work *work, bool writing)
{
    if (!work->terms->theirs)
        return HF_OK;
    hf_status status = restore_settings(work);
    if (status == HF_OK)
        status = work->sql->dialect->rows->limit_session(work->connection, writing,
                                                         slice_ms(work, true), &work->undo);
    return status;
}

/* A second savepoint, which is still there only if the transaction is. */
static hf_status run_on_marker(struct hfi_sql_work *work, const char *verb)
{
    char statement[64];
    snprintf(statement, sizeof statement, "%s holdfast_callback_%" PRIu64, verb,
             work->connection->savepoint);
    return hfi_sql_query_theirs(work->connection, statement, NULL);
}

hf_status hfi_sql_work_pause(struct hfi_sql_work *work)
{
    if (!work->terms->theirs)
        return HF_OK;
    hf_status status = restore_settings(work);
    return status == HF_OK ? run_on_marker(work, "SAVEPOINT") : status;
}

hf_status hfi_sql_work_resume(struct hfi_sql_work *work)
{
    if (!work->terms->theirs)
        return HF_OK;
    hf_status status = run_on_marker(work, "RELEASE SAVEPOINT");
    return status == HF_OK ? HF_OK
                           : hfi_fail_in(status, "the callback ended your transaction, or went on "
                                                 "after a statement of its own had failed");
}

hf_status hfi_sql_work_connect(struct hfi_sql_work *work)
{
    struct hfi_sql *sql = work->sql;
    work->forks = hfi_forks();
    if (work->terms->theirs) {
        hf_status status = hfi_sql_borrow(sql, *work->terms->theirs, &work->connection);
        return status == HF_OK ? hfi_sql_savepoint(work->connection) : status;
    }
    struct hfi_call call = hfi_sql_work_call(work);
    hfi_sql_check_address(sql, &sql->user_pool, sql->store.lease_ms, false, &call);
    return hfi_sql_take(&sql->user_pool, true, &work->connection, &call);
}

/* After a failure PostgreSQL takes no statement until the work is undone, so settings come last. */
static hf_status settle(struct hfi_sql_work *work, hf_status status)
{
    if (status == HF_OK)
        status = restore_settings(work);
    status = hfi_sql_settle(work->connection, status);
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    if (restore_settings(work) != HF_OK)
        status = hfi_fail(HF_ABORTED, "%s", message);
    return status;
}

hf_status hfi_sql_work_end(struct hfi_sql_work *work, hf_status status)
{
    if (!work->connection)
        return status;
    bool ours = work->forks == hfi_forks(); /* or the callback forked, and this is the child */
    if (work->terms->theirs) {
        status = ours ? settle(work, status) : status;
        hfi_sql_hand_back(work->connection);
    } else if (ours) {
        hfi_sql_roll_back(work->connection);
        hfi_sql_give(work->connection);
    }
    work->connection = NULL;
    return status;
}
