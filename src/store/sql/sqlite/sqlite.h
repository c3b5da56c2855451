/* SQLite: a file that the processes of one host share. */
#ifndef HOLDFAST_SQLITE_H
#define HOLDFAST_SQLITE_H

#include <limits.h>
#include <sqlite3.h>
#include <sys/types.h>

#include "store/sql/connection.h"
#include "store/sql/routine.h"
#include "store/sql/sqlite/files.h"

/* One client's notices: see notices.h. */
struct hfi_sqlite_notices {
    pthread_mutex_t mutex;
    struct hfi_sqlite_notice *posted; /* the newest first */
    struct hfi_sqlite_noted_hold *holds;
    int64_t tidied; /* in seconds on the lease clock */
};

struct hfi_sqlite {
    struct hfi_sql sql;
    char path[PATH_MAX]; /* absolute */
    struct hfi_sqlite_notices notices;
    atomic_bool claim_failed; /* so the file may have a claim whose place the client never heard */
};

/* One connection's wait for the file's write lock. */
struct hfi_sqlite_turn {
    int folder; /* -1 if it cannot be read, which costs fairness and the notices */
    off_t base; /* of the bytes that stand for this file */
    off_t flag; /* the byte at which its flags are raised, or 0 */
    hfi_time since;
    bool parks_in_line; /* so if a line forms, the statement fails, to begin again parked */
    const struct hfi_call *call;
};

struct hfi_sqlite_connection {
    struct hfi_sql_connection base;
    sqlite3 *db;
    struct hfi_sqlite_files *files; /* NULL until the database is open */
    struct hfi_sqlite_turn turn;
    int64_t clock_offset_us; /* of this process's time namespace */
    struct hfi_sqlite_code *code[HFI_SQL_ROUTINES];
    int wake_socket; /* -1 until needed */
    bool far_back;   /* the latest routine found its claim so in the queue */
    /* What the running routine has asked to follow its commit. */
    bool flush;
    struct hfi_sql_text woken; /* claim ids */
};

/* connection.c */

hf_status hfi_sqlite_connect(struct hfi_pool *pool, void **connection, const struct hfi_call *call);
bool hfi_sqlite_alive(void *connection);
void hfi_sqlite_close(void *connection);

/* statement.c */

/* Fails with the connection's latest error, whose code is given. */
hf_status hfi_sqlite_fail(struct hfi_sqlite_connection *connection, int code);
/* These two go around each use of the connection. What it read or wrote counts only if the files
 * are intact afterwards. */
hf_status hfi_sqlite_enter(struct hfi_sqlite_connection *connection);
hf_status hfi_sqlite_leave(struct hfi_sqlite_connection *connection, hf_status status);
/* Binds without copying. */
int hfi_sqlite_bind(sqlite3_stmt *statement, int index, const struct hfi_sql_value *value);
/* N for the parameter $N, counted from 0. */
size_t hfi_sqlite_parameter(sqlite3_stmt *statement, int index);
/* `value` may be NULL. */
int hfi_sqlite_add_cell(struct hfi_sql_result *result, sqlite3_value *value);
hf_status hfi_sqlite_query(struct hfi_sql_connection *base, const char *text,
                           const struct hfi_sql_value *values, size_t count,
                           struct hfi_sql_result *result, const struct hfi_call *call);
/* Runs statements that hold their own transaction, and rolls it back on failure. */
hf_status hfi_sqlite_script(struct hfi_sql_connection *base, const char *script,
                            const struct hfi_call *call);

/* rows.c */

extern const struct hfi_sql_row_dialect hfi_sqlite_rows;

/* runner.c */

hf_status hfi_sqlite_call(struct hfi_sql_connection *base, const struct hfi_sql_routine *routine,
                          const struct hfi_sql_value *values, size_t count,
                          struct hfi_sql_result *result, const struct hfi_call *call);
hf_status hfi_sqlite_call_many(struct hfi_sql_connection *base, const struct hfi_sql_calls *calls,
                               struct hfi_sql_result *result, const struct hfi_call *call);

/* file.c */

/* Refuses a path that cannot be a database. A missing file passes. */
hf_status hfi_sqlite_check_file(const char *path);
hf_status hfi_sqlite_make_folders(const char *path);
hf_status hfi_sqlite_diagnose(struct hfi_sql_connection *base, hf_warning_fn warn, void *arg,
                              const struct hfi_call *call);

/* inherited.c */

/* Makes SQLite fit for use in this process, which may be a forked child. */
hf_status hfi_sqlite_adopt_state(void);

/* turn.c */

void hfi_sqlite_turn_open(struct hfi_sqlite_turn *turn, const char *path, ino_t inode);
/* Whether another connection is next to write. */
bool hfi_sqlite_turn_has_line(const struct hfi_sqlite_turn *turn);
/* Comes before any statement. One that will take the write lock lets long waiters go first. */
void hfi_sqlite_turn_begin(struct hfi_sqlite_turn *turn, bool writes, const struct hfi_call *call);
void hfi_sqlite_turn_end(struct hfi_sqlite_turn *turn);
/* For SQLite's busy handler: pauses, and returns whether to try again. A connection that
 * `blocks_others` with a lock must not stand in line, since the next may be waiting for it. */
bool hfi_sqlite_turn_wait(struct hfi_sqlite_turn *turn, bool blocks_others);

/* functions.c */

/* Microseconds since the host booted. */
int64_t hfi_sqlite_lease_clock(const struct hfi_sqlite_connection *connection);
/* The same without a connection, which is slower. */
int64_t hfi_sqlite_read_lease_clock(void);
/* Defines the SQL functions that the dialect uses. */
int hfi_sqlite_add_functions(struct hfi_sqlite_connection *connection);

/* wake.c */

void hfi_sqlite_send_wakes(struct hfi_sqlite_connection *connection);
hf_status hfi_sqlite_listen(struct hfi_sql *sql, const struct hfi_call *call);

#endif
