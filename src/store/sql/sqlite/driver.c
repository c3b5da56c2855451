/* SQLite's URL and dialect. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/sql/borrow.h"
#include "store/sql/sqlite/notices.h"
#include "store/sql/sqlite/sqlite.h"
#include "store/sql/store.h"

/* Wake-ups do not cross network namespaces, as between containers that share the file. */
enum { LISTENING_RETRY_MS = 250 };

static const char front_source[] =
#include "front.sql.inc"
    ;
static const char place_source[] =
#include "place.sql.inc"
    ;
static const char behind_source[] =
#include "behind.sql.inc"
    ;
static const char mine_source[] =
#include "mine.sql.inc"
    ;
static const char earlier_boot_source[] =
#include "earlier_boot.sql.inc"
    ;

/* A transaction has the whole file to itself, so there are no row locks. */
static const struct hfi_sql_macro macros[] = {
    {"begin_script", "BEGIN IMMEDIATE;"},
    {"end_script", "COMMIT;"},
    {"end", ";"},
    {"name_type", "BLOB"},
    {"id_type", "TEXT"},
    {"value_type", "BLOB"},
    {"table_options", " WITHOUT ROWID"},
    {"insert_new", "INSERT OR IGNORE"},
    {"separate_index",
     "CREATE INDEX IF NOT EXISTS holdfast_claims_expires ON holdfast_claims (expires);\n"
     "CREATE TABLE IF NOT EXISTS holdfast_boot (id TEXT NOT NULL);"},
    {"begin", "BEGIN IMMEDIATE"},
    {"let", "LET"},
    {"do", "DO"},
    {"done", "END WHILE"},
    {"return", "RETURN"},
    {"int", "INTEGER"},
    {"bigint", "INTEGER"},
    {"greatest", "MAX"},
    {"concat", "holdfast_concat"},
    {"count_changed", "LET :changed = changes()"},
    {"lease_clock", "holdfast_lease_clock()"},
    {"wall_clock", "holdfast_wall_clock()"},
    {"flush_file", "SELECT holdfast_flush()"},
    {"wake_granted", "SELECT holdfast_wake(id) FROM holdfast_claims\n"
                     "WHERE {this_name} AND token <= :last AND granted IS NULL"},
    /* Every client reads the queue for itself, so each reads as little of it as it can. */
    {"queue", "{this_name} AND token <= :front_end"},
    {"live", "{this_name} AND expires + 0 > :now"},
    {"find_floor", ""},
    {"find_front", front_source},
    {"find_place", place_source},
    {"look_behind", behind_source},
    {"find_mine", mine_source},
    {"fifths_left", "3"},
    /* For tasks/. */
    {"task_number_type", "INTEGER PRIMARY KEY AUTOINCREMENT"},
    {"task_path_type", "BLOB"},
    {"task_keys", "UNIQUE (path)"},
    {"task_indexes", "CREATE INDEX IF NOT EXISTS holdfast_tasks_order\n"
                     "    ON holdfast_tasks (space, queue, state, due);\n"
                     "CREATE INDEX IF NOT EXISTS holdfast_tasks_claim ON holdfast_tasks (claim)\n"
                     "    WHERE claim IS NOT NULL;\n"
                     "CREATE INDEX IF NOT EXISTS holdfast_task_clients_expires ON "
                     "holdfast_task_clients (expires);"},
    {"tasks_in_order", "holdfast_tasks INDEXED BY holdfast_tasks_order"},
    {"wake_sleeper", "SELECT holdfast_wake(:sleeper)"},
    {"end_earlier_boot", earlier_boot_source},
    {"or_earlier_boot", " OR renewed > {lease_clock}"},
    /* The caller may have attached another file that has holdfast's tables. */
    {"in_main", "main."},
    /* The wall clock, on a connection that lacks holdfast's functions. */
    {"plain_clock", "CAST((julianday('now') - 2440587.5) * 86400000 + 0.5 AS INTEGER) * 1000"},
    {NULL, NULL},
};

static bool in_transaction(struct hfi_sql_connection *base)
{
    return !sqlite3_get_autocommit(((struct hfi_sqlite_connection *)base)->db);
}

static hf_status borrow(struct hfi_sql_connection *base, void *handle)
{
    sqlite3 *db = ((struct hfi_sqlite_connection *)base)->db = handle;
    for (sqlite3_stmt *statement = NULL; (statement = sqlite3_next_stmt(db, statement));)
        if (sqlite3_stmt_busy(statement) && !sqlite3_stmt_readonly(statement))
            return hfi_sql_refuse_busy();
    return HF_OK;
}

static bool is_own_file(struct hfi_sql_connection *base)
{
    sqlite3 *db = ((struct hfi_sqlite_connection *)base)->db;
    const char *path = sqlite3_db_filename(db, "main");
    int moved = 0;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    struct stat theirs;
    struct stat own;
    return path && !moved && stat(path, &theirs) == 0 &&
           stat(((struct hfi_sqlite *)base->sql)->path, &own) == 0 && theirs.st_dev == own.st_dev &&
           theirs.st_ino == own.st_ino;
}

static void close_store(struct hfi_sql *sql)
{
    hfi_sqlite_notices_destroy(&((struct hfi_sqlite *)sql)->notices);
}

static const struct hfi_sql_dialect dialect = {
    .driver = HF_DRIVER_SQLITE,
    .connection_size = sizeof(struct hfi_sqlite_connection),
    .pool = {.connect = hfi_sqlite_connect, .alive = hfi_sqlite_alive, .close = hfi_sqlite_close},
    /* There is one writer at a time, and the pool is a better queue than the file. */
    .pool_limit = 1,
    .batches_at_once = 1,
    .hex = {"x'", "'"},
    .quote = '`', /* in double quotes, an unknown name would be taken for a string */
    .macros = macros,
    .query = hfi_sqlite_query,
    .call = hfi_sqlite_call,
    .call_many = hfi_sqlite_call_many,
    .in_transaction = in_transaction,
    .borrow = borrow,
    .rows = &hfi_sqlite_rows,
    .is_own_file = is_own_file,
    .lease_clock = hfi_sqlite_read_lease_clock,
    .install = hfi_sqlite_script,
    .diagnose = hfi_sqlite_diagnose,
    .listen = hfi_sqlite_listen,
    .listening_retry_ms = LISTENING_RETRY_MS,
    .quick_poll_ms = 50,
    .close = close_store,
};

static hf_status open_store(struct hfi_store *store, struct hfi_url *url)
{
    struct hfi_sqlite *sqlite = (struct hfi_sqlite *)store;
    if (!url)
        return hfi_sql_open_bare(&sqlite->sql, &dialect);
    if (url->host_count > 0 || url->user || url->password || !*url->path)
        return hfi_fail(HF_INVALID, "a SQLite URL names a file and no host, as in "
                                    "sqlite:///absolute/path.db or sqlite:relative/path.db");
    if (strcmp(url->path, ":memory:") == 0 || strcmp(url->path, "/:memory:") == 0)
        return hfi_fail(HF_INVALID, "a database in memory would exclude nobody; name a file");

    /* Resolved now, because the program may change folder. */
    char folder[PATH_MAX] = "";
    bool relative = *url->path != '/';
    if (relative && !getcwd(folder, sizeof folder))
        return hfi_fail(HF_INVALID, "cannot find the current folder: %m");
    if (snprintf(sqlite->path, PATH_MAX, "%s%s%s", folder, relative ? "/" : "", url->path) >=
        PATH_MAX)
        return hfi_fail(HF_INVALID, "the path is longer than the limit of %d bytes", PATH_MAX - 1);
    hfi_sqlite_notices_init(&sqlite->notices);
    return hfi_sql_open(&sqlite->sql, &dialect, url);
}

HFI_API const struct hfi_driver hfi_driver_sqlite = {HF_VERSION, sizeof(struct hfi_sqlite),
                                                     open_store};
