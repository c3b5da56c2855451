/* What is the same about every dialect's connections: running statements, and their failures. */
#ifndef HOLDFAST_SQL_CONNECTION_H
#define HOLDFAST_SQL_CONNECTION_H

#include "store/sql/sql.h"

/* Whether the latest statement may have applied although it failed. */
static inline bool hfi_sql_in_doubt(const struct hfi_sql_connection *connection)
{
    return connection->fault == HFI_SQL_LOST || connection->fault == HFI_SQL_UNCONFIRMED;
}

/* For the dialects: hfi_wait_fd() on the connection's socket. */
hf_status hfi_sql_wait(struct hfi_sql_connection *connection, int fd, short events,
                       const struct hfi_call *call);

/* Runs one statement, in which $1, $2 and so on stand for the values. `result` may be NULL, and is
 * empty after a failure, whose kind is then in connection->fault. */
hf_status hfi_sql_query(struct hfi_sql_connection *connection, const char *statement,
                        const struct hfi_sql_value *values, size_t count,
                        struct hfi_sql_result *result, const struct hfi_call *call);

/* Runs a query about the server itself. As with a routine, its caller may leave before the reply
 * without the loss of the connection. */
hf_status hfi_sql_ask_server(struct hfi_sql_connection *connection, const char *query,
                             struct hfi_sql_result *result, const struct hfi_call *call);

/* Runs a statement that cleans up, and leaves the message and the fault as they were. If it fails,
 * the connection is of no more use. */
void hfi_sql_tidy(struct hfi_sql_connection *connection, const char *statement);

/* Tidies with ROLLBACK, if there is a transaction. After hf_shutdown() it does not wait for the
 * reply: hfi_sql_give() closes the connection instead. */
void hfi_sql_roll_back(struct hfi_sql_connection *connection);

/* Adds a name, quoted for this database. */
void hfi_sql_add_identifier(struct hfi_sql_text *text, const struct hfi_sql *sql, const char *name);

/* Adds bytes, as a literal for a binary column. */
void hfi_sql_add_binary(struct hfi_sql_text *text, const struct hfi_sql *sql, const void *bytes,
                        size_t size);

/* Adds `source` with each of $1 to $9 written out as a literal; a TEXT value is added as it is.
 * Bound values would not allow PostgreSQL's {begin_read}, and cost MySQL a round trip. */
void hfi_sql_fill_in(struct hfi_sql_text *query, const struct hfi_sql *sql, const char *source,
                     const struct hfi_sql_value *values);

/* For dialects */

/* Notes the fault, sets the message and returns the fault's status. */
hf_status hfi_sql_fail(struct hfi_sql_connection *connection, enum hfi_sql_fault fault,
                       const char *message);

/* HF_NO_MEMORY, with the fault HFI_SQL_LOST: the statement's reply could not be kept. */
hf_status hfi_sql_lose_reply(struct hfi_sql_connection *connection);

/* The pool's drain(), for a dialect that has read_reply(). */
bool hfi_sql_drain(void *taken, const struct hfi_call *call);

#endif
