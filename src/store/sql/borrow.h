/* Working on the caller's own connection, inside the caller's transaction.
 *
 *   hfi_sql_borrow(), then any number of: hfi_sql_savepoint(), hfi_sql_query()...,
 * hfi_sql_settle(); and last hfi_sql_hand_back().
 *
 * The connection is never closed, reset or configured. So a statement is never abandoned: whatever
 * its call says, it lasts until the server answers, as the caller's own do. It runs with the
 * caller's isolation level, sql_mode, character set and search_path. On SQLite it waits as the
 * caller's busy handler says, and the dialect's own SQL functions are missing. */
#ifndef HOLDFAST_SQL_BORROW_H
#define HOLDFAST_SQL_BORROW_H

#include "store/sql/connection.h"

/* It sends nothing. HF_INVALID if the connection is NULL, of another driver, in the middle of a
 * statement, or not in a transaction. HF_ABORTED if it is closed or its transaction has failed. */
hf_status hfi_sql_borrow(struct hfi_sql *sql, hf_connection theirs,
                         struct hfi_sql_connection **connection);

/* Frees what hfi_sql_borrow() made. */
void hfi_sql_hand_back(struct hfi_sql_connection *connection);

/* Marks where the library's work starts. There is one at a time. */
hf_status hfi_sql_savepoint(struct hfi_sql_connection *connection);

/* Ends the savepoint, if there is one: keeps the work if `status` is HF_OK, and otherwise undoes
 * it. Returns `status`, with the message and the fault as they were, while the caller's transaction
 * can go on. HF_ABORTED if it cannot, as after a deadlock or the loss of the connection, and
 * HF_DENIED if it is read-only. */
hf_status hfi_sql_settle(struct hfi_sql_connection *connection, hf_status status);

/* For dialects: the refusals of borrow(). */
hf_status hfi_sql_refuse_busy(void);
hf_status hfi_sql_refuse_closed(void);

#endif
