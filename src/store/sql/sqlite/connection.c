/* Opening and closing the file. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/fork_gate.h"
#include "base/process.h"
#include "store/sql/sqlite/access.h"
#include "store/sql/sqlite/code.h"
#include "store/sql/sqlite/vfs.h"

/* A log that a long reader has made grow is cut to 16 MiB when it starts again. */
#define SHRINK_LOG "PRAGMA journal_size_limit = 16777216"

static const char reboot_source[] =
#include "reboot.sql.inc"
    ;

static int wait_for_file(void *arg, int attempts)
{
    (void)attempts;
    struct hfi_sqlite_connection *connection = arg;
    bool blocks_others = connection->files->lock_level > SQLITE_LOCK_SHARED;
    return hfi_sqlite_turn_wait(&connection->turn, blocks_others) &&
           hfi_sqlite_undamaged(connection->files);
}

/* As SQLite's own hook, this checkpoints a log of 1,000 pages. But an attempt sorts the whole log
 * even if a reader then stops it, so attempts get rarer as the log grows. */
static int after_commit(void *arg, sqlite3 *db, const char *name, int pages)
{
    (void)arg;
    enum { FULL = 1000, PAGES_AN_ATTEMPT = 100 };
    if (pages >= FULL && hfi_random() % (uint64_t)((pages - FULL) / PAGES_AN_ATTEMPT + 1) == 0)
        sqlite3_wal_checkpoint(db, name);
    return SQLITE_OK;
}

/* Where any symbolic links lead. Unlike realpath(), SQLite follows one to a missing file. */
static void create_shared(const char *path, sqlite3_vfs *vfs)
{
    char real[PATH_MAX];
    if (vfs && (vfs->xFullPathname(vfs, path, sizeof real, real) & 0xff) == SQLITE_OK)
        hfi_sqlite_create_database(real);
}

static hf_status open_file(struct hfi_sqlite_connection *connection)
{
    struct hfi_sqlite *sqlite = (struct hfi_sqlite *)connection->base.sql;
    /* Only for the default: a mistyped folder that sprang up would hold a lock shared by nobody. */
    hf_status status = sqlite->sql.store.is_default ? hfi_sqlite_make_folders(sqlite->path) : HF_OK;
    if (status == HF_OK)
        status = hfi_sqlite_check_file(sqlite->path);
    if (status == HF_OK)
        status = hfi_sqlite_adopt_state();
    if (status != HF_OK)
        return status;

    int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE;
    const char *vfs = hfi_sqlite_vfs();
    if (vfs && !sqlite->sql.store.is_default && access(sqlite->path, F_OK) != 0)
        create_shared(sqlite->path, sqlite3_vfs_find(vfs));
    int code = vfs ? sqlite3_open_v2(sqlite->path, &connection->db, flags, vfs) : SQLITE_NOMEM;
    if (code == SQLITE_OK)
        code = hfi_sqlite_add_functions(connection);
    if (code != SQLITE_OK)
        return hfi_sqlite_fail(connection, code);
    sqlite3_file_control(connection->db, "main", SQLITE_FCNTL_FILE_POINTER,
                         (void *)&connection->files);
    connection->files->given_path = sqlite->path;
    hfi_sqlite_turn_open(&connection->turn, connection->files->database.path,
                         connection->files->database.descriptor->about.stx_ino);
    sqlite3_extended_result_codes(connection->db, true);
    sqlite3_busy_handler(connection->db, wait_for_file, connection);
    sqlite3_wal_hook(connection->db, after_commit, NULL);
    return HF_OK;
}

static hf_status notice_reboot(struct hfi_sql_connection *base, const struct hfi_call *call)
{
    struct hfi_sql_result result = {0};
    hf_status status = hfi_sqlite_query(base,
                                        "SELECT 1 FROM holdfast_buckets WHERE bucket = 0 AND "
                                        "format = 1 AND NOT EXISTS (SELECT 1 FROM holdfast_boot "
                                        "WHERE id = holdfast_boot_id() AND id <> '')",
                                        NULL, 0, &result, call);
    if (status == HF_OK && result.rows > 0)
        status = hfi_sqlite_script(base, reboot_source, call);
    hfi_sql_result_free(&result);
    return base->fault == HFI_SQL_NO_TABLE || base->fault == HFI_SQL_NO_COLUMN ? HF_OK : status;
}

/* The write-ahead log lets readers pass a writer, and lets a commit skip the disk: the runner
 * flushes just those that must survive a power cut. */
static hf_status set_up(struct hfi_sql_connection *base, bool for_user, const struct hfi_call *call)
{
    struct hfi_sql_result mode = {0};
    hf_status status = hfi_sqlite_query(base, "PRAGMA journal_mode = WAL", NULL, 0, &mode, call);
    if (status == HF_OK && (mode.rows != 1 || !hfi_sql_row(&mode, 0)->data ||
                            strcmp(hfi_sql_row(&mode, 0)->data, "wal") != 0))
        status = hfi_fail(HF_UNSUPPORTED, "SQLite cannot keep a write-ahead log for this file");
    hfi_sql_result_free(&mode);
    if (status == HF_OK)
        status = hfi_sqlite_script(base,
                                   for_user ? "PRAGMA synchronous = FULL"
                                            : "PRAGMA synchronous = NORMAL;" SHRINK_LOG,
                                   call);
    return status == HF_OK && !for_user ? notice_reboot(base, call) : status;
}

hf_status hfi_sqlite_connect(struct hfi_pool *pool, void **connection, const struct hfi_call *call)
{
    enum { LONGEST_PAUSE_MS = 10 };
    struct hfi_sql *sql = pool->owner;
    /* A connection to files that were damaged keeps new ones out, whichever pool it is idle in. */
    hfi_pool_close_dead(&sql->pool);
    hfi_pool_close_dead(&sql->user_pool);
    hfi_pool_close_dead(&sql->collection_pool);
    hfi_pool_close_dead(&sql->watch_pool);
    for (unsigned attempt = 0;; attempt++) {
        struct hfi_sqlite_connection *made = malloc(sizeof *made);
        if (!made)
            return hfi_no_memory();
        *made =
            (struct hfi_sqlite_connection){.base.sql = sql, .turn.folder = -1, .wake_socket = -1};
        hfi_hold_forks();
        hf_status status = open_file(made);
        hfi_allow_forks();
        if (status == HF_OK)
            status = set_up(&made->base, pool == &sql->user_pool, call);
        if (status == HF_OK) {
            *connection = made;
            return HF_OK;
        }
        /* Processes that race to start the log are refused without a wait, and the side files may
         * be on their way in or out. */
        const char *stale = made->files ? made->files->stale : NULL;
        bool again = made->base.fault == HFI_SQL_RETRY || (stale && !made->files->other_name);
        hfi_sqlite_close(made);
        if (!again)
            return status;
        if ((status = hfi_back_off(attempt, LONGEST_PAUSE_MS, call)) != HF_OK)
            return stale && status == HF_UNAVAILABLE ? hfi_fail(status, "%s", stale) : status;
    }
}

bool hfi_sqlite_alive(void *connection)
{
    struct hfi_sqlite_files *files = ((struct hfi_sqlite_connection *)connection)->files;
    return hfi_sqlite_unpark(files) && hfi_sqlite_intact(files);
}

void hfi_sqlite_close(void *connection)
{
    struct hfi_sqlite_connection *closing = connection;
    hfi_hold_forks();
    for (size_t i = 0; i < HFI_SQL_ROUTINES; i++)
        hfi_sqlite_code_free(closing->code[i]);
    if (closing->files) {
        hfi_sqlite_unpark(closing->files);
        hfi_sqlite_make_way(closing->files);
    }
    sqlite3_close(closing->db);
    hfi_allow_forks();
    if (closing->turn.folder >= 0)
        hfi_close_registered(closing->turn.folder);
    if (closing->wake_socket >= 0)
        close(closing->wake_socket);
    free(closing->woken.data);
    free(closing);
}
