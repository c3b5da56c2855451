/* Opening, reading and writing the database and its log. Other files are left to SQLite's VFS. */
#include "store/sql/sqlite/vfs.h"

#include <errno.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/fork_gate.h"
#include "base/process.h"
#include "store/sql/sqlite/access.h"
#include "store/sql/sqlite/files.h"

static sqlite3_vfs *unix_vfs;

static int fd_of(sqlite3_file *file)
{
    return ((struct hfi_sqlite_part *)file)->descriptor->fd;
}

static int read_file(sqlite3_file *file, void *buffer, int size, sqlite3_int64 offset)
{
    for (char *at = buffer, *end = at + size; at < end;) {
        ssize_t got = pread(fd_of(file), at, (size_t)(end - at), offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return SQLITE_IOERR_READ;
        if (got == 0) {
            memset(at, 0, (size_t)(end - at));
            return SQLITE_IOERR_SHORT_READ;
        }
        at += got;
        offset += got;
    }
    return SQLITE_OK;
}

static int write_file(sqlite3_file *file, const void *buffer, int size, sqlite3_int64 offset)
{
    for (const char *at = buffer, *end = at + size; at < end;) {
        ssize_t put = pwrite(fd_of(file), at, (size_t)(end - at), offset);
        if (put < 0 && errno == EINTR)
            continue;
        if (put <= 0)
            return put == 0 || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
        at += put;
        offset += put;
    }
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    while (ftruncate(fd_of(file), size) != 0)
        if (errno != EINTR)
            return SQLITE_IOERR_TRUNCATE;
    return SQLITE_OK;
}

/* Some folders cannot be read or flushed, and SQLite's own VFS goes on too. */
static void flush_folder(const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

static int flush_file(sqlite3_file *file, int flags)
{
    (void)flags;
    struct hfi_sqlite_part *part = (struct hfi_sqlite_part *)file;
    unsigned section = hfi_suspend_section();
    bool flushed = fdatasync(fd_of(file)) == 0;
    hfi_resume_section(section);
    if (!flushed)
        return SQLITE_IOERR_FSYNC;
    if (!part->listed)
        flush_folder(part->path);
    part->listed = true;
    return SQLITE_OK;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = lseek(fd_of(file), 0, SEEK_END);
    return *size < 0 ? SQLITE_IOERR_FSTAT : SQLITE_OK;
}

static int control(sqlite3_file *file, int operation, void *arg)
{
    (void)file, (void)operation, (void)arg;
    return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *file)
{
    (void)file;
    return 4096;
}

static int characteristics(sqlite3_file *file)
{
    (void)file;
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static void barrier(sqlite3_file *file)
{
    (void)file;
    atomic_thread_fence(memory_order_seq_cst);
}

static int close_file(sqlite3_file *file)
{
    struct hfi_sqlite_part *part = (struct hfi_sqlite_part *)file;
    if (part == part->files->log)
        part->files->log = NULL;
    hfi_sqlite_descriptor_close(part->descriptor);
    return SQLITE_OK;
}

static const sqlite3_io_methods methods = {
    .iVersion = 2,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xTruncate = truncate_file,
    .xSync = flush_file,
    .xFileSize = file_size,
    .xLock = hfi_sqlite_raise_lock,
    .xUnlock = hfi_sqlite_lower_lock,
    .xCheckReservedLock = hfi_sqlite_is_reserved,
    .xFileControl = control,
    .xSectorSize = sector_size,
    .xDeviceCharacteristics = characteristics,
    .xShmMap = hfi_sqlite_map_index,
    .xShmLock = hfi_sqlite_lock_index,
    .xShmBarrier = barrier,
    .xShmUnmap = hfi_sqlite_unmap_index,
};

static int open_database(struct hfi_sqlite_files *files, const char *path)
{
    *files = (struct hfi_sqlite_files){.database = {.path = path, .listed = true, .files = files},
                                       .given_path = path};
    files->database.descriptor = hfi_sqlite_descriptor_open(path, NULL);
    if (!files->database.descriptor)
        return errno == ENOMEM ? SQLITE_NOMEM : SQLITE_CANTOPEN;
    return SQLITE_OK;
}

static int open_log(struct hfi_sqlite_part *log, const char *path)
{
    struct hfi_sqlite_files *files = (struct hfi_sqlite_files *)sqlite3_database_file_object(path);
    *log = (struct hfi_sqlite_part){.path = path, .files = files};
    if (!hfi_sqlite_in_place(files) || !hfi_sqlite_one_name(files) || !hfi_sqlite_one_set(files))
        return SQLITE_IOERR;
    hfi_sqlite_create_side_file(path, files->database.path);
    log->descriptor = hfi_sqlite_descriptor_open(path, &files->database.descriptor->about);
    if (!log->descriptor && errno == EACCES && access(path, F_OK) != 0)
        return SQLITE_READONLY_DIRECTORY;
    if (!log->descriptor)
        return errno == ENOMEM ? SQLITE_NOMEM : SQLITE_CANTOPEN;
    log->descriptor->close_at_once = true;
    files->log = log;
    return SQLITE_OK;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *opened_as)
{
    (void)vfs;
    if (!path || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
        return unix_vfs->xOpen(unix_vfs, path, file, flags, opened_as);
    int code = flags & SQLITE_OPEN_WAL ? open_log((struct hfi_sqlite_part *)file, path)
                                       : open_database((struct hfi_sqlite_files *)file, path);
    file->pMethods = code == SQLITE_OK ? &methods : NULL;
    if (opened_as)
        *opened_as = flags;
    return code;
}

const char *hfi_sqlite_vfs(void)
{
    static sqlite3_vfs vfs;
    static char name[32]; /* unique, since a process may have two copies of holdfast */
    hfi_process_lock();
    if (!unix_vfs && (unix_vfs = sqlite3_vfs_find("unix"))) {
        snprintf(name, sizeof name, "holdfast-%p", (void *)&vfs);
        vfs = *unix_vfs;
        vfs.zName = name;
        vfs.szOsFile += (int)sizeof(struct hfi_sqlite_files);
        vfs.xOpen = open_file;
        sqlite3_vfs_register(&vfs, false);
    }
    const char *registered = vfs.zName;
    hfi_process_unlock();
    return registered;
}
