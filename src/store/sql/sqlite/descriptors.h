/* Descriptors of the database and its side files, and the locks on them. */
#ifndef HOLDFAST_SQLITE_DESCRIPTORS_H
#define HOLDFAST_SQLITE_DESCRIPTORS_H

#include <fcntl.h>
#include <stdbool.h>

#include "store/sql/sqlite/statx.h"

struct hfi_sqlite_descriptor {
    int fd;
    struct statx about; /* when it was opened */
    bool in_use;
    bool close_at_once; /* safe for the log and the folder, on which SQLite takes no locks */
    struct hfi_sqlite_descriptor *prev, *next;
};

/* Opens a file for writing, or creates it with the mode of `like`, which may be NULL.
 * Returns NULL and sets errno on failure. */
struct hfi_sqlite_descriptor *hfi_sqlite_descriptor_open(const char *path,
                                                         const struct statx *like);
/* Opens a folder again, for locks of its own. Fails likewise. */
struct hfi_sqlite_descriptor *hfi_sqlite_descriptor_reopen(int folder);
/* Drops its locks, and none of the program's. NULL is allowed. */
void hfi_sqlite_descriptor_close(struct hfi_sqlite_descriptor *descriptor);

/* Gives what identifies a file, and the `more` fields of statx(). */
bool hfi_sqlite_examine(const char *path, int flags, unsigned more, struct statx *about);
bool hfi_sqlite_same_file(const struct statx *a, const struct statx *b);

/* Sets an open file description lock, without waiting. A length of 0 has no end. */
bool hfi_sqlite_lock(int fd, short type, off_t start, off_t length);
/* A lock that another description or process has in the range. Its type is F_UNLCK if none. */
struct flock hfi_sqlite_find_lock(int fd, off_t start, off_t length);

#endif
