/* How SQLite reaches the database file, its write-ahead log (-wal) and the log's index (-shm).
 *
 * SQLite's own VFS uses POSIX locks, which a process loses when it closes any descriptor of the
 * file, and which a second copy of SQLite in the process does not see. holdfast's takes the same
 * bytes as open file description locks. To every other connection, in this process too, one of
 * holdfast's then looks like a separate process. The bytes and the formats are those of
 * https://sqlite.org/walformat.html and https://sqlite.org/fileformat2.html. */
#ifndef HOLDFAST_SQLITE_FILES_H
#define HOLDFAST_SQLITE_FILES_H

#include <limits.h>
#include <sqlite3.h>
#include <stdint.h>

#include "store/sql/sqlite/descriptors.h"

enum { HFI_SQLITE_SMALLEST_DATABASE = 512, HFI_SQLITE_REGION_SIZE = 32768 };

/* Where SQLite's locks are in the database file. */
enum {
    HFI_SQLITE_PENDING_BYTE = 0x40000000,
    HFI_SQLITE_RESERVED_BYTE,
    HFI_SQLITE_SHARED_BYTES,
    HFI_SQLITE_SHARED_COUNT = 510
};

/* Each user of the index has a read lock on this byte of it. */
enum { HFI_SQLITE_IN_USE_BYTE = 128 };

/* Where holdfast's own locks start in each file, far from SQLite's. */
#define HFI_SQLITE_WRITER_BYTES (INT64_C(1) << 40)
#define HFI_SQLITE_REMOVER_BYTE (INT64_C(1) << 41)
#define HFI_SQLITE_OWNER_BYTES (INT64_C(1) << 62)

/* One connection's use of one of the files. */
struct hfi_sqlite_part {
    sqlite3_file base;
    struct hfi_sqlite_descriptor *descriptor; /* NULL unless open */
    const char *path;
    bool listed; /* the folder's entry for it is known to be on disk */
    struct hfi_sqlite_files *files;
};

struct hfi_sqlite_files {
    struct hfi_sqlite_part database; /* whose path has no symbolic links */
    struct hfi_sqlite_part *log;     /* NULL unless open */
    struct hfi_sqlite_part index;
    const char *given_path; /* as in the URL */
    int lock_level;
    char **regions; /* of the index, in memory */
    size_t region_count;

    /* Why the connection is of no more use, or NULL. It then writes to none of the files. */
    const char *stale;
    bool other_name;                /* which is why */
    struct statx_timestamp changed; /* the database file, at the latest check */
    bool cache_outdated;
    uint64_t salt; /* of the log, as a checkpoint began */
    bool parked;   /* see park.c */
    bool keeper;   /* it never parks, so that the side files stay for those that do */
};

/* locking.c: methods of the database file */

/* SQLite's code for hfi_sqlite_lock(). */
int hfi_sqlite_lock_bytes(const struct hfi_sqlite_part *part, short type, off_t start,
                          off_t length);
/* Takes the lock that every reader of the database has. */
int hfi_sqlite_share(const struct hfi_sqlite_part *database);
int hfi_sqlite_raise_lock(sqlite3_file *file, int level);
int hfi_sqlite_lower_lock(sqlite3_file *file, int level);
int hfi_sqlite_is_reserved(sqlite3_file *file, int *reserved);
int hfi_sqlite_lock_index(sqlite3_file *file, int first, int count, int flags);

/* index.c: more of them */

int hfi_sqlite_map_index(sqlite3_file *file, int region, int size, int extend,
                         void volatile **memory);
int hfi_sqlite_unmap_index(sqlite3_file *file, int remove);

/* park.c */

/* Gives up every lock. Only between transactions. */
void hfi_sqlite_park(struct hfi_sqlite_files *files);
/* Comes before any other use of the files. If it returns false, it has set files->stale. */
bool hfi_sqlite_unpark(struct hfi_sqlite_files *files);

/* stale.c. Each check that returns false has set files->stale. */

/* Whether the open files are still those that a newcomer would open. */
bool hfi_sqlite_in_place(struct hfi_sqlite_files *files);
/* Whether none of them was cut short. */
bool hfi_sqlite_undamaged(struct hfi_sqlite_files *files);
/* Both. */
bool hfi_sqlite_intact(struct hfi_sqlite_files *files);
/* Whether all who have the database open know it by one name, and so share its side files. */
bool hfi_sqlite_one_name(struct hfi_sqlite_files *files);
/* Whether opening the side files would not start a second set, beside another connection's. */
bool hfi_sqlite_one_set(struct hfi_sqlite_files *files);
/* Whether an index that was just opened goes with the log and the database. If it is left over from
 * an earlier log, it is removed. */
bool hfi_sqlite_belongs(const struct hfi_sqlite_part *index);
/* What the index has for the log's salt, which changes whenever the log starts again. */
uint64_t hfi_sqlite_salt(const struct hfi_sqlite_files *files);
/* Comes before closing. Clears the way for a database that has taken this one's place. */
void hfi_sqlite_make_way(const struct hfi_sqlite_files *files);

#endif
