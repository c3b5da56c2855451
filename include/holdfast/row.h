/* Locking rows of your own SQL tables: read them, decide, and write them back, with no other writer
 * in between. And fencing a whole transaction of yours with a hold's token. */
#ifndef HOLDFAST_ROW_H
#define HOLDFAST_ROW_H

#include <holdfast.h>
#include <holdfast/connection.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Columns */

typedef enum hf_column_type {
    HF_COLUMN_NULL,
    HF_COLUMN_INTEGER,
    HF_COLUMN_TEXT, /* UTF-8, which the database converts to the column's type, such as a date */
    HF_COLUMN_BYTES /* for a binary column */
} hf_column_type;

/* A column's name and a value. Make one with an hf_column_* function, which copies nothing. */
typedef struct hf_column {
    const char *name;
    hf_column_type type;
    int64_t integer;
    const void *data;
    size_t size;
} hf_column;

/* Makes a column whose value is NULL. */
static inline hf_column hf_column_null(const char *name)
{
    hf_column column = {name, HF_COLUMN_NULL, 0, NULL, 0};
    return column;
}

/* Makes a column whose value is an integer. */
static inline hf_column hf_column_integer(const char *name, int64_t integer)
{
    hf_column column = {name, HF_COLUMN_INTEGER, integer, NULL, 0};
    return column;
}

/* Makes a column whose value is text. A NULL text makes a NULL. */
static inline hf_column hf_column_text(const char *name, const char *text)
{
    hf_column column = {name, text ? HF_COLUMN_TEXT : HF_COLUMN_NULL, 0, text,
                        text ? strlen(text) : 0};
    return column;
}

/* Makes a column whose value is bytes. */
static inline hf_column hf_column_bytes(const char *name, const void *data, size_t size)
{
    hf_column column = {name, HF_COLUMN_BYTES, 0, data, size};
    return column;
}

/* The row, inside the callback
 *
 * Names match exactly as the database spells them. If any of these calls fails, so does the update,
 * and nothing is written. */

typedef struct hf_row hf_row;

/* The value that was read: a binary column's bytes, or else the database's text. It is followed by
 * a NUL that *size does not count, and lives until the callback returns. *data is NULL for a NULL.
 * `size` may be NULL. */
HF_API hf_status hf_row_get(hf_row *row, const char *name, const char **data, size_t *size);

/* As hf_row_get(), for an integer. HF_INVALID unless the value that was read is a whole number. */
HF_API hf_status hf_row_get_integer(hf_row *row, const char *name, int64_t *integer);

/* Copies a value of up to HF_VALUE_MAX bytes, to be written once the callback returns HF_OK. The
 * version and fence columns are the library's to set. */
HF_API hf_status hf_row_set(hf_row *row, hf_column column);

/* Runs on the calling thread, and again with a fresh row if the write could not be made, so it
 * should change nothing but the row. Any result but HF_OK rolls back and ends the update with that
 * result. A C++ exception rolls back too. */
typedef hf_status (*hf_row_fn)(hf_row *row, void *arg);

/* Updating */

typedef enum hf_row_strategy {
    /* Locks the row from the read to the write. Others can read it meanwhile. For many writers. */
    HF_ROW_PESSIMISTIC,
    /* Locks nothing, and starts again if the version has changed. For few writers. */
    HF_ROW_OPTIMISTIC
} hf_row_strategy;

typedef struct hf_row_options {
    size_t size; /* set by HF_ROW_OPTIONS_INIT */
    hf_row_strategy strategy;
    const char *schema; /* that holds the table (on MySQL, the database); NULL for the default */
    /* An integer column that each write raises by 1, counting NULL as 0. HF_ROW_OPTIMISTIC needs
     * it, and then every other writer of the table must raise it too. */
    const char *version_column;
    /* A 64-bit integer column that keeps the highest `fence` so far, even if the callback sets
     * nothing. The fences of one row must be the exclusive tokens of one lock, on any store. */
    const char *fence_column;
    int64_t fence;
    hf_cancel *cancel;
} hf_row_options;

/* clang-format off */
#define HF_ROW_OPTIONS_INIT {sizeof(hf_row_options), HF_ROW_PESSIMISTIC, NULL, NULL, NULL, 0, NULL}
/* clang-format on */

/* Hands the one row of `table` that matches all of `key` to `update`, and writes the columns that
 * it sets. wait_ms, which may be HF_TRY or HF_FOREVER, limits waiting and starting again. `options`
 * may be NULL.
 *
 * It commits on a private connection of the client's, so it is no part of any transaction of yours:
 * it outlives your ROLLBACK, and waits for rows that you have locked. Do not nest these calls to
 * change two rows; use hf_rows_update().
 *
 * HF_BUSY: the row stayed locked. HF_CONFLICT: other writers kept coming between. HF_FENCED: the
 * row has seen a later token. HF_NOT_FOUND: there is no such row. HF_INVALID: there is no such
 * table or column, the key matches several rows, or the database refused a value. HF_UNSUPPORTED:
 * the store is not a SQL database. HF_IN_DOUBT: the reply to the commit was lost, or no replica
 * confirmed it. After any other failure nothing was written. */
HF_API hf_status hf_row_update(hf_client *client, const char *table, const hf_column *key,
                               size_t key_count, int64_t wait_ms, const hf_row_options *options,
                               hf_row_fn update, void *arg);

/* Several rows, all or none */

#define HF_ROWS_MAX 1000 /* rows in one update, and also inserts */

/* Names one row. Make it with hf_row_at(), and then set what differs from the options. */
typedef struct hf_row_ref {
    const char *table;
    const hf_column *key;
    size_t key_count;
    /* NULL, or 0, takes the options' value. "" says that this row has no such thing. */
    const char *schema;
    const char *version_column;
    const char *fence_column;
    int64_t fence;
} hf_row_ref;

/* Names the one row of `table` that matches all of `key`, for hf_rows_update(). It copies
 * nothing. */
static inline hf_row_ref hf_row_at(const char *table, const hf_column *key, size_t key_count)
{
    hf_row_ref ref = {table, key, key_count, NULL, NULL, NULL, 0};
    return ref;
}

typedef struct hf_rows hf_rows;

/* The row that refs[index] named. If there is no such index this is NULL, and the update fails. */
HF_API hf_row *hf_rows_get(hf_rows *rows, size_t index);

/* Copies a new row, to be inserted after the others are written. The table is in the options'
 * schema. If this fails, or the database refuses the row, so does the update. */
HF_API hf_status hf_rows_insert(hf_rows *rows, const char *table, const hf_column *columns,
                                size_t count);

/* As hf_row_fn. */
typedef hf_status (*hf_rows_fn)(hf_rows *rows, void *arg);

/* hf_row_update() for `count` rows of any tables, in one transaction on a private connection. It
 * locks them in the order of table and key, whatever their order here. An optimistic update checks
 * the version of every row, even of one that it only read.
 *
 * Also HF_INVALID: two refs name the same row, or a table has no transactions, as with MyISAM. */
HF_API hf_status hf_rows_update(hf_client *client, const hf_row_ref *refs, size_t count,
                                int64_t wait_ms, const hf_row_options *options, hf_rows_fn update,
                                void *arg);

/* Inside your own transaction
 *
 * These need no client. The connection must be in a transaction, or the call is HF_INVALID.
 *
 * HF_ABORTED: the transaction cannot go on, and the database may already have undone all of it, as
 * after a deadlock, a conflict with your snapshot or the loss of the connection. Roll back and
 * start again. After any other failure the call's own work is undone, and yours is as it was. */

/* hf_rows_update(), which takes effect when you commit. After HF_OK the rows stay locked until
 * then, in either strategy. The callback may run statements on the connection, and they are undone
 * with the rest. It must not end the transaction. HF_INVALID if they change a column that it also
 * sets in that row. */
HF_API hf_status hf_rows_update_in(hf_connection connection, const hf_row_ref *refs, size_t count,
                                   int64_t wait_ms, const hf_row_options *options,
                                   hf_rows_fn update, void *arg);

/* Fences your transaction with a hold's token. HF_OK if no transaction has committed a check of
 * `name` with a later token, and then none can until yours ends. HF_FENCED if one has: roll back.
 * HF_BUSY if another transaction that has checked the name stayed open for all of wait_ms.
 *
 * The tokens of one name must be the exclusive tokens of one lock, on any store. A check at any
 * time before the commit stops a late writer. Make it first if the transaction writes what it has
 * worked out from a read, or a predecessor could still commit in between.
 *
 * The first check creates the table holdfast_fences. On MySQL, where that would commit, it opens a
 * second connection with the login of yours to do so. */
HF_API hf_status hf_fence_check(hf_connection connection, const char *name, int64_t token,
                                int64_t wait_ms);

#ifdef __cplusplus
}
#endif

#endif
