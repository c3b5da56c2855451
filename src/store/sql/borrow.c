#include "store/sql/borrow.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

hf_status hfi_sql_refuse_busy(void)
{
    return hfi_fail(HF_INVALID, "your connection is in the middle of a statement; read all of its "
                                "results first");
}

hf_status hfi_sql_refuse_closed(void)
{
    return hfi_fail(HF_ABORTED, "your connection is not open");
}

static hf_status refuse_outside(void)
{
    return hfi_fail(HF_INVALID, "your connection is not in a transaction; begin one first, since "
                                "holdfast never commits on it");
}

hf_status hfi_sql_borrow(struct hfi_sql *sql, hf_connection theirs,
                         struct hfi_sql_connection **connection)
{
    const struct hfi_sql_dialect *dialect = sql->dialect;
    if (!theirs.handle)
        return hfi_fail(HF_INVALID, "your connection is NULL");
    if (theirs.driver != dialect->driver)
        return hfi_fail(HF_INVALID,
                        "your connection is to another kind of database than the store");
    struct hfi_sql_connection *made = calloc(1, dialect->connection_size);
    if (!made)
        return hfi_no_memory();
    made->sql = sql;
    made->borrowed = true;
    hf_status status = dialect->borrow(made, theirs.handle);
    if (status == HF_OK && !dialect->in_transaction(made))
        status = refuse_outside();
    if (status == HF_OK)
        *connection = made;
    else
        free(made);
    return status;
}

void hfi_sql_hand_back(struct hfi_sql_connection *connection)
{
    free(connection);
}

static hf_status run_on_savepoint(struct hfi_sql_connection *connection, const char *verb)
{
    char statement[64];
    snprintf(statement, sizeof statement, "%s holdfast_%" PRIu64, verb, connection->savepoint);
    return hfi_sql_query(connection, statement, NULL, 0, NULL, &(struct hfi_call){0});
}

static hf_status abort_with(const char *cause)
{
    return hfi_fail(HF_ABORTED, "%s; your whole transaction is lost, so roll back and start again",
                    cause);
}

/* A callback may call the library again on the same connection. MySQL would then replace a
 * savepoint of the same name. Elsewhere one name keeps the server's statistics short. */
hf_status hfi_sql_savepoint(struct hfi_sql_connection *connection)
{
    static _Atomic uint64_t latest;
    connection->savepoint = connection->sql->dialect->driver == HF_DRIVER_MYSQL ? ++latest : 1;
    hf_status status = run_on_savepoint(connection, "SAVEPOINT");
    /* MySQL's library learns that an error has ended a transaction only from the next reply. */
    if (status == HF_OK && !connection->sql->dialect->in_transaction(connection))
        status = refuse_outside();
    if (status != HF_OK)
        connection->savepoint = 0;
    return connection->fault >= HFI_SQL_UNSENT ? abort_with(hf_last_error()) : status;
}

static hf_status undo(struct hfi_sql_connection *connection, hf_status status)
{
    enum hfi_sql_fault fault = connection->fault;
    char cause[HFI_MESSAGE_SIZE];
    hfi_save_error(cause);
    /* A savepoint ends with its transaction, so this also asks whether that is still there. */
    bool undone = run_on_savepoint(connection, "ROLLBACK TO SAVEPOINT") == HF_OK &&
                  run_on_savepoint(connection, "RELEASE SAVEPOINT") == HF_OK;
    connection->fault = fault;
    if (!undone)
        return abort_with(cause);
    /* The caller's snapshot, or the locks that it took earlier, would foil every other attempt. */
    if (fault == HFI_SQL_RETRY)
        return hfi_fail(HF_ABORTED, "%s; roll back your transaction and start again", cause);
    return hfi_fail(fault == HFI_SQL_READ_ONLY ? HF_DENIED : status, "%s", cause);
}

hf_status hfi_sql_settle(struct hfi_sql_connection *connection, hf_status status)
{
    if (!connection->savepoint)
        return status;
    if (status == HF_OK)
        status = run_on_savepoint(connection, "RELEASE SAVEPOINT");
    if (status != HF_OK)
        status = undo(connection, status);
    connection->savepoint = 0;
    return status;
}
