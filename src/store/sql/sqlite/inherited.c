/* The state that SQLite has for a whole process, as a forked child finds it.
 *
 * SQLite's own VFS also has a list of open files and their locks, which is wrong in a child.
 * holdfast's does not use it: see files.h. */
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "store/sql/sqlite/sqlite.h"

/* A live thread has one of these only for a moment. Attempts are counted and not timed, since the
 * process may be stopped meanwhile. */
static bool comes_free(sqlite3_mutex *mutex)
{
    enum { ATTEMPTS = 1000 };
    for (int i = 0; i < ATTEMPTS; i++) {
        if (sqlite3_mutex_try(mutex) == SQLITE_OK) {
            sqlite3_mutex_leave(mutex);
            return true;
        }
        nanosleep(&(struct timespec){.tv_nsec = HFI_MS}, NULL);
    }
    return false;
}

hf_status hfi_sqlite_adopt_state(void)
{
    static _Atomic pid_t adopted_by;
    if (adopted_by == getpid())
        return HF_OK;
    /* fork() waits for holdfast's calls into SQLite, but not for the program's own. */
    static const int mutexes[] = {SQLITE_MUTEX_STATIC_MAIN, SQLITE_MUTEX_STATIC_MEM,
                                  SQLITE_MUTEX_STATIC_PRNG, SQLITE_MUTEX_STATIC_LRU,
                                  SQLITE_MUTEX_STATIC_PMEM, SQLITE_MUTEX_STATIC_VFS1};
    for (size_t i = 0; i < sizeof mutexes / sizeof *mutexes; i++)
        if (!comes_free(sqlite3_mutex_alloc(mutexes[i])))
            return hfi_fail(HF_UNSUPPORTED,
                            "SQLite is stuck in this process, as when a thread of the parent was "
                            "inside it at fork(); exec first, or fork while no thread uses SQLite");
    /* Seeds the generator again. A log's salt comes from it, and if a child repeated its parent's,
     * old frames in the log could pass for new ones. */
    sqlite3_randomness(0, NULL);
    adopted_by = getpid();
    return HF_OK;
}
