/* Closing any descriptor of a file drops all of the process's POSIX locks on it, and the program's
 * own SQLite connections rest on those. So a descriptor is closed only while nobody has
 * a lock on its file. Until then it is kept, unlocked, for the next connection. */
#include "store/sql/sqlite/descriptors.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "base/process.h"

#define IDENTITY (STATX_INO | STATX_BTIME)

/* Both under the process's mutex. */
static struct hfi_sqlite_descriptor *descriptors;
static bool watching_forks;

bool hfi_sqlite_examine(const char *path, int flags, unsigned more, struct statx *about)
{
    return statx(AT_FDCWD, path, flags, IDENTITY | more, about) == 0;
}

bool hfi_sqlite_same_file(const struct statx *a, const struct statx *b)
{
    return a->stx_ino == b->stx_ino && a->stx_dev_major == b->stx_dev_major &&
           a->stx_dev_minor == b->stx_dev_minor;
}

bool hfi_sqlite_lock(int fd, short type, off_t start, off_t length)
{
    struct flock lock = {.l_type = type, .l_start = start, .l_len = length};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

struct flock hfi_sqlite_find_lock(int fd, off_t start, off_t length)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    fcntl(fd, F_OFD_GETLK, &lock); /* a failure leaves it looking locked */
    return lock;
}

/* A child shares its parent's locks through these, and would keep them if the parent died.
 * Closing its copies drops none of them, and it opens the files anew for locks of its own. */
static void close_in_child(void)
{
    for (struct hfi_sqlite_descriptor *each = descriptors; each; each = each->next) {
        /* The program may have closed one that was kept, and used its number again. */
        struct statx about;
        if (each->fd >= 0 &&
            (each->in_use || (statx(each->fd, "", AT_EMPTY_PATH, IDENTITY, &about) == 0 &&
                              hfi_sqlite_same_file(&each->about, &about))))
            close(each->fd);
        each->fd = -1;
    }
}

/* As open(), but never in the place of a closed stdout, whose text would land in the database. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each of the three */
static int open_above_stderr(const char *path, mode_t mode)
{
    int lowest = open("/", O_PATH | O_CLOEXEC);
    bool standard = lowest >= 0 && lowest <= STDERR_FILENO;
    if (lowest > STDERR_FILENO)
        close(lowest);
    int fd = standard ? open_above_stderr(path, mode)
                      : open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, mode);
    if (standard)
        close(lowest);
    return fd;
}

static struct hfi_sqlite_descriptor *open_new(const char *path, const struct statx *like)
{
    static struct hfi_child_handler handler = {.run = close_in_child};
    if (!watching_forks)
        hfi_add_child_handler(&handler);
    watching_forks = true;
    struct hfi_sqlite_descriptor *made = calloc(1, sizeof *made);
    if (!made) {
        errno = ENOMEM;
        return NULL;
    }
    made->fd = open_above_stderr(path, like ? like->stx_mode & 0777 : 0644);
    if (made->fd < 0 ||
        statx(made->fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | IDENTITY, &made->about) != 0) {
        if (made->fd >= 0)
            close(made->fd);
        free(made);
        return NULL;
    }
    DL_APPEND(descriptors, made);
    return made;
}

struct hfi_sqlite_descriptor *hfi_sqlite_descriptor_open(const char *path, const struct statx *like)
{
    struct statx about;
    bool exists = hfi_sqlite_examine(path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &about);
    hfi_process_lock();
    struct hfi_sqlite_descriptor *found = exists ? descriptors : NULL;
    while (found &&
           (found->in_use || found->fd < 0 || !hfi_sqlite_same_file(&found->about, &about)))
        found = found->next;
    if (found)
        found->about = about;
    else
        found = open_new(path, like);
    if (found)
        found->in_use = true;
    hfi_process_unlock();
    return found;
}

struct hfi_sqlite_descriptor *hfi_sqlite_descriptor_reopen(int folder)
{
    struct hfi_sqlite_descriptor *made = malloc(sizeof *made);
    if (!made) {
        errno = ENOMEM;
        return NULL;
    }
    hfi_process_lock();
    int fd = openat(folder, ".", O_RDONLY | O_CLOEXEC);
    *made = (struct hfi_sqlite_descriptor){.fd = fd, .in_use = true, .close_at_once = true};
    if (fd >= 0)
        DL_APPEND(descriptors, made);
    hfi_process_unlock();
    if (fd >= 0)
        return made;
    free(made);
    return NULL;
}

void hfi_sqlite_descriptor_close(struct hfi_sqlite_descriptor *descriptor)
{
    if (!descriptor)
        return;
    hfi_sqlite_lock(descriptor->fd, F_UNLCK, 0, 0);
    hfi_process_lock();
    descriptor->in_use = false;
    struct hfi_sqlite_descriptor *each;
    struct hfi_sqlite_descriptor *next;
    DL_FOREACH_SAFE(descriptors, each, next)
    {
        /* A lock on the whole file shows that there is no other, and keeps it so. */
        if (each->in_use || !(each->close_at_once || hfi_sqlite_lock(each->fd, F_WRLCK, 0, 0)))
            continue;
        close(each->fd);
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list has it, so is not empty */
        DL_DELETE(descriptors, each);
        free(each);
    }
    hfi_process_unlock();
}
