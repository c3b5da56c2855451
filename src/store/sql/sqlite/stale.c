/* Noticing that the files were removed, replaced or overwritten while a connection has them open.
 *
 * SQLite pairs the three files by name alone, and would apply the log of one database to another.
 * So each connection also locks bytes that say what a file goes with: the database with a name, and
 * the index with a log and a database.
 *
 * Other users of SQLite check nothing, and go on writing to the side files that they have open. So
 * none is removed, and none is created, while one of them uses the database. */
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "store/sql/sqlite/files.h"

enum { LOG_HEADER_SIZE = 32, FRAME_HEADER_SIZE = 24, SALT_IN_FRAME = 8, COMPARED_SIZE = 65536 };

/* What a file can go with. Each has a range of bytes. */
enum owner { NAME, LOG, DATABASE };
#define OWNER_RANGE (INT64_C(1) << 60)

/* The start of the index, in the host's byte order. */
struct index_header {
    struct {
        uint32_t version, unused, commits;
        uint8_t ready, big_endian;
        uint16_t page_size; /* 1 for 65536 */
        uint32_t frames, pages, frame_checksum[2];
        uint64_t salt;
        uint32_t checksum[2];
    } copies[2];
};

/* Whether a connection that does not go through holdfast's VFS is using the database. SQLite's own
 * readers lock all of the shared bytes, and holdfast's only the first. */
static bool used_by_others(const struct hfi_sqlite_descriptor *database)
{
    struct flock found = hfi_sqlite_find_lock(database->fd, HFI_SQLITE_SHARED_BYTES + 1, 1);
    return found.l_type != F_UNLCK && found.l_start >= HFI_SQLITE_PENDING_BYTE;
}

static const char moved[] = "the file, or a side file, was removed or replaced while in use";
static const char overwritten[] = "the file, or a side file, was overwritten while in use";

static bool go_stale(struct hfi_sqlite_files *files, const char *why)
{
    if (!files->stale)
        files->stale = why;
    return false;
}

static bool is_at(const struct hfi_sqlite_part *part, const char *path, int flags)
{
    struct statx about;
    return hfi_sqlite_examine(path, flags, 0, &about) &&
           hfi_sqlite_same_file(&about, &part->descriptor->about);
}

static bool at_its_path(const struct hfi_sqlite_part *part)
{
    return is_at(part, part->path, AT_SYMLINK_NOFOLLOW);
}

bool hfi_sqlite_in_place(struct hfi_sqlite_files *files)
{
    bool in_place = !files->stale && at_its_path(&files->database) &&
                    (strcmp(files->given_path, files->database.path) == 0 ||
                     is_at(&files->database, files->given_path, 0)) &&
                    (!files->log || at_its_path(files->log)) &&
                    (!files->index.descriptor || at_its_path(&files->index));
    return in_place || go_stale(files, moved);
}

/* The lock keeps a second remover from taking the index that has come in its place. */
static bool may_remove(const struct hfi_sqlite_part *index,
                       const struct hfi_sqlite_descriptor *database)
{
    return hfi_sqlite_lock(index->descriptor->fd, F_WRLCK, HFI_SQLITE_REMOVER_BYTE, 1) &&
           at_its_path(index) && !used_by_others(database);
}

/* The next is built from the log. */
static void remove_index(const struct hfi_sqlite_part *index)
{
    if (hfi_sqlite_in_place(index->files) && may_remove(index, index->files->database.descriptor))
        unlink(index->path);
}

/* Says what the file goes with. False if another connection says otherwise. */
static bool agree_on_owner(const struct hfi_sqlite_part *part, enum owner kind, uint64_t owner)
{
    int fd = part->descriptor->fd;
    off_t start = HFI_SQLITE_OWNER_BYTES + kind * OWNER_RANGE;
    off_t before = 1 + (off_t)(owner % (OWNER_RANGE / 2));
    hfi_sqlite_lock(fd, F_RDLCK, start + before, 1);
    struct flock lower = hfi_sqlite_find_lock(fd, start, before);
    struct flock higher = hfi_sqlite_find_lock(fd, start + before + 1, OWNER_RANGE / 2);
    /* A lock on the whole file is no such statement. */
    return !(lower.l_type == F_RDLCK && lower.l_len == 1) &&
           !(higher.l_type == F_RDLCK && higher.l_len == 1);
}

bool hfi_sqlite_one_name(struct hfi_sqlite_files *files)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", files->database.path);
    struct statx folder;
    if (!hfi_sqlite_examine(dirname(copy), 0, 0, &folder))
        return go_stale(files, moved);
    const char *name = strrchr(files->database.path, '/');
    files->other_name =
        !agree_on_owner(&files->database, NAME, hfi_hash(folder.stx_ino, name, strlen(name)));
    return !files->other_name ||
           go_stale(files, "the file is in use under another name, such as a hard link or a mount "
                           "of the file without its folder, which has side files of its own");
}

bool hfi_sqlite_one_set(struct hfi_sqlite_files *files)
{
    const char *suffixes[] = {"-wal", "-shm"};
    for (size_t i = 0; i < 2; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", files->database.path, suffixes[i]);
        if (eaccess(path, F_OK) != 0 && used_by_others(files->database.descriptor))
            return go_stale(files, "a side file was removed while another program has the file "
                                   "open; that program must close it first");
    }
    return true;
}

bool hfi_sqlite_belongs(const struct hfi_sqlite_part *index)
{
    struct hfi_sqlite_files *files = index->files;
    /* First, or a connection to a file that is gone would lay claim to its successor's index. */
    if (!hfi_sqlite_in_place(files))
        return false;
    if (!agree_on_owner(index, LOG, files->log->descriptor->about.stx_ino)) {
        remove_index(index);
        return go_stale(files, moved);
    }
    /* Only those who have the earlier file open can tell whether its log suits this one. */
    return agree_on_owner(index, DATABASE, files->database.descriptor->about.stx_ino) ||
           go_stale(files, "the file was replaced under a client, which must make a request or "
                           "close first");
}

/* True also if they cannot be read. */
static bool start_alike(int first, int second)
{
    char a[4096];
    char b[sizeof a];
    for (off_t at = 0; at < COMPARED_SIZE; at += sizeof a) {
        ssize_t in_a = pread(first, a, sizeof a, at);
        ssize_t in_b = pread(second, b, sizeof b, at);
        if (in_a >= 0 && in_b >= 0 && (in_a != in_b || memcmp(a, b, (size_t)in_a) != 0))
            return false;
    }
    return true;
}

static int64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Leaving its path is the last thing that changed the database file. */
static bool log_written_since_replacement(const struct hfi_sqlite_files *files)
{
    struct statx log;
    struct statx database;
    return statx(files->log->descriptor->fd, "", AT_EMPTY_PATH, STATX_MTIME, &log) != 0 ||
           statx(files->database.descriptor->fd, "", AT_EMPTY_PATH, STATX_CTIME, &database) != 0 ||
           nanoseconds(log.stx_mtime) > nanoseconds(database.stx_ctime);
}

/* The log would corrupt the successor, and is removed. But it stays if the successor is a copy,
 * which needs it, or if it may have commits that were made to the successor. */
void hfi_sqlite_make_way(const struct hfi_sqlite_files *files)
{
    struct statx about;
    if (!files->index.descriptor || !hfi_sqlite_examine(files->database.path, 0, 0, &about) ||
        hfi_sqlite_same_file(&about, &files->database.descriptor->about))
        return;
    struct hfi_sqlite_descriptor *successor =
        hfi_sqlite_descriptor_open(files->database.path, NULL);
    if (successor && may_remove(&files->index, successor)) {
        if (!start_alike(files->database.descriptor->fd, successor->fd) &&
            !log_written_since_replacement(files) && at_its_path(files->log))
            unlink(files->log->path);
        unlink(files->index.path);
    }
    hfi_sqlite_descriptor_close(successor);
}

/* False if there is none yet, or it is being written. */
static bool read_header(const struct hfi_sqlite_files *files, struct index_header *header)
{
    return pread(files->index.descriptor->fd, header, sizeof *header, 0) == sizeof *header &&
           header->copies[0].ready &&
           memcmp(&header->copies[0], &header->copies[1], sizeof header->copies[0]) == 0;
}

uint64_t hfi_sqlite_salt(const struct hfi_sqlite_files *files)
{
    const volatile struct index_header *header =
        files->region_count ? (const void *)files->regions[0] : NULL;
    return header ? header->copies[0].salt : 0;
}

/* Whether the log lacks the last frame that the index lists. */
static bool log_falls_short(const struct hfi_sqlite_files *files, const struct index_header *header)
{
    if (header->copies[0].frames == 0)
        return false;
    off_t page_size = header->copies[0].page_size == 1 ? 65536 : header->copies[0].page_size;
    off_t frame =
        LOG_HEADER_SIZE + (header->copies[0].frames - 1) * (FRAME_HEADER_SIZE + page_size);
    uint64_t salt = 0;
    if (pread(files->log->descriptor->fd, &salt, sizeof salt, frame + SALT_IN_FRAME) < 0 ||
        salt == header->copies[0].salt)
        return false;
    /* Unless the log has started again meanwhile, which the index shows first. */
    struct index_header again;
    return read_header(files, &again) && again.copies[0].salt == header->copies[0].salt;
}

/* Touching a mapping past the end of its file is a SIGBUS, so the index is made as long again. */
static bool index_cut_short(const struct hfi_sqlite_files *files)
{
    int fd = files->index.descriptor->fd;
    off_t mapped = (off_t)files->region_count * HFI_SQLITE_REGION_SIZE;
    if (lseek(fd, 0, SEEK_END) >= mapped)
        return false;
    remove_index(&files->index);
    posix_fallocate(fd, 0, mapped);
    return true;
}

bool hfi_sqlite_undamaged(struct hfi_sqlite_files *files)
{
    if (!files->index.descriptor)
        return !files->stale;
    struct statx about;
    int fd = files->database.descriptor->fd;
    if (index_cut_short(files) || files->stale ||
        statx(fd, "", AT_EMPTY_PATH, STATX_SIZE | STATX_CTIME, &about) != 0 ||
        about.stx_size < HFI_SQLITE_SMALLEST_DATABASE)
        return go_stale(files, overwritten);
    files->cache_outdated |= nanoseconds(about.stx_ctime) != nanoseconds(files->changed);
    files->changed = about.stx_ctime;
    struct index_header header;
    if (!read_header(files, &header) || !log_falls_short(files, &header))
        return true;
    remove_index(&files->index);
    return go_stale(files, overwritten);
}

bool hfi_sqlite_intact(struct hfi_sqlite_files *files)
{
    return hfi_sqlite_undamaged(files) && hfi_sqlite_in_place(files);
}
