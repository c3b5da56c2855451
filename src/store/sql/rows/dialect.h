/* What work on the user's own tables asks of a dialect. */
#ifndef HOLDFAST_SQL_ROWS_DIALECT_H
#define HOLDFAST_SQL_ROWS_DIALECT_H

#include "store/row.h"
#include "store/sql/connection.h"

enum hfi_sql_verb {
    HFI_SQL_BEGIN,
    HFI_SQL_READ, /* a SELECT that locks nothing */
    HFI_SQL_LOCK, /* a SELECT that locks its rows */
    HFI_SQL_UPDATE,
    HFI_SQL_INSERT
};

/* A statement that puts back a setting of the caller's. Empty if none was changed. */
struct hfi_sql_undo {
    char statement[96];
};

struct hfi_sql_row_dialect {
    const char *lock;   /* ends a SELECT, to lock its rows as an UPDATE would; NULL if none can */
    const char *upsert; /* ends the INSERT of a fence, to keep the greater token */
    /* An UPDATE that commits by itself can also end its wait on time. */
    bool times_lone_update;
    /* The limit applies first to a wait behind a row's other waiters, and then afresh to a wait for
     * its holder. So a statement is given half of the time that is left. */
    bool waits_twice;

    /* Rewrites a statement, written up to the end of any WHERE clause, to wait about `ms` for a
     * lock. NULL if the call's deadline does that. */
    void (*limit_statement)(const struct hfi_sql_connection *connection,
                            struct hfi_sql_text *statement, enum hfi_sql_verb verb, int64_t ms);
    /* On the caller's connection, limits the waits that limit_statement() cannot, for what is left
     * of a phase: reading the rows, or else writing them. */
    hf_status (*limit_session)(struct hfi_sql_connection *connection, bool writing, int64_t ms,
                               struct hfi_sql_undo *undo);
    /* Fails if a table of the update cannot roll back. NULL if every table can. */
    hf_status (*check_tables)(struct hfi_sql_connection *connection, const hf_rows *rows,
                              const struct hfi_call *call);
    /* Runs the CREATE TABLE of the fences for the caller's connection, without committing there. */
    hf_status (*create_fences)(struct hfi_sql_connection *connection, const char *statement);
};

/* hfi_sql_query() on the caller's connection, where no call bounds a statement. */
static inline hf_status hfi_sql_query_theirs(struct hfi_sql_connection *connection,
                                             const char *statement, struct hfi_sql_result *result)
{
    return hfi_sql_query(connection, statement, NULL, 0, result, &(struct hfi_call){0});
}

#endif
