/* Statements that apply all or none, and whose waits for locks end on time. They are a transaction
 * on one of the store's connections, or else follow a savepoint on the caller's. */
#ifndef HOLDFAST_SQL_ROWS_WORK_H
#define HOLDFAST_SQL_ROWS_WORK_H

#include "store/sql/rows/statement.h"

/* The first three fields are set at the start, and the rest zeroed. */
struct hfi_sql_work {
    struct hfi_sql *sql;
    const struct hfi_row_terms *terms;
    bool optimistic; /* so it outwaits another's commit, however short its wait */
    struct hfi_sql_connection *connection;
    unsigned forks;
    struct hfi_sql_undo undo;
};

hf_status hfi_sql_work_connect(struct hfi_sql_work *work);

/* Undoes what has not been committed, except that on the caller's connection HF_OK keeps it. Gives
 * up the connection, if there is one, and returns `status` or else HF_ABORTED. */
hf_status hfi_sql_work_end(struct hfi_sql_work *work, hf_status status);

/* For a statement that waits for no lock. */
struct hfi_call hfi_sql_work_call(const struct hfi_sql_work *work);

/* Runs the statement and frees it. A SELECT gives two rows at most. HF_BUSY if a lock stayed taken,
 * or HF_CONFLICT if optimistic work collided with another's. */
hf_status hfi_sql_work_run(struct hfi_sql_work *work, struct hfi_sql_statement statement,
                           struct hfi_sql_result *result);

/* On the store's connection. On the caller's, these two do nothing. */
hf_status hfi_sql_work_begin(struct hfi_sql_work *work);
hf_status hfi_sql_work_commit(struct hfi_sql_work *work);

/* hfi_sql_work_run() for an UPDATE outside a transaction, which may be HF_IN_DOUBT. */
hf_status hfi_sql_work_run_alone(struct hfi_sql_work *work, struct hfi_sql_statement statement,
                                 struct hfi_sql_result *result);

/* On the caller's connection, starts a phase: see the dialect's limit_session(). On the store's,
 * this and the next two do nothing. */
hf_status hfi_sql_work_limit(struct hfi_sql_work *work, bool writing);

/* These go around the callback, which may use the caller's connection. It finds its own settings
 * there, and the second fails if it has not left the transaction open. */
hf_status hfi_sql_work_pause(struct hfi_sql_work *work);
hf_status hfi_sql_work_resume(struct hfi_sql_work *work);

#endif
