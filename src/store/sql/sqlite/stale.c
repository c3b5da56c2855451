/* Noticing that the files were removed, replaced or overwritten while a connection has them open.
 *
 * SQLite pairs the three files by name alone, and would apply the log of one database to another.
 * So each connection also locks a byte of each file that says what it goes with: the database with
 * a name, the log with a database, and the index with a log. */
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "store/sql/sqlite/vfs.h"

enum { LOG_HEADER_SIZE = 32, FRAME_HEADER_SIZE = 24, SALT_IN_FRAME = 8, DIGESTED_SIZE = 65536 };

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
    uint32_t copied, readers[5], locks[2], attempted, padding;
};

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

/* The lock keeps a second remover from taking the file that has come in its place. */
static void remove_side_file(const struct hfi_sqlite_part *side)
{
    if (hfi_sqlite_lock(side->descriptor->fd, F_WRLCK, HFI_SQLITE_REMOVER_BYTE, 1) &&
        at_its_path(side))
        unlink(side->path);
}

/* Says what the file goes with. False if another connection says otherwise. */
static bool agree_on_owner(const struct hfi_sqlite_part *part, uint64_t owner)
{
    int fd = part->descriptor->fd;
    off_t before = 1 + (off_t)(owner % (HFI_SQLITE_OWNER_BYTES / 2));
    off_t byte = HFI_SQLITE_OWNER_BYTES + before;
    hfi_sqlite_lock(fd, F_RDLCK, byte, 1);
    struct flock lower = hfi_sqlite_find_lock(fd, HFI_SQLITE_OWNER_BYTES, before);
    struct flock higher = hfi_sqlite_find_lock(fd, byte + 1, 0);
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
        !agree_on_owner(&files->database, hfi_sqlite_hash(folder.stx_ino, name, strlen(name)));
    return !files->other_name ||
           go_stale(files, "the file is in use under another name, such as a hard link or a mount "
                           "of the file without its folder, which has side files of its own");
}

bool hfi_sqlite_belongs(struct hfi_sqlite_part *side, const struct hfi_sqlite_part *owner)
{
    /* First, or a connection to a file that is gone would lay claim to its successor's. */
    if (!hfi_sqlite_in_place(side->files))
        return false;
    if (agree_on_owner(side, owner->descriptor->about.stx_ino))
        return true;
    if (hfi_sqlite_in_place(side->files))
        remove_side_file(side);
    return go_stale(side->files, moved);
}

/* Once its last user has left, nothing would show that the log is that of a replaced database. */
void hfi_sqlite_leave_log(struct hfi_sqlite_files *files)
{
    struct statx about;
    if (hfi_sqlite_examine(files->database.path, 0, 0, &about) &&
        !hfi_sqlite_same_file(&about, &files->database.descriptor->about))
        remove_side_file(files->log);
}

/* False if there is none yet, or it is being written. */
static bool read_header(const struct hfi_sqlite_files *files, struct index_header *header)
{
    return pread(files->index.descriptor->fd, header, sizeof *header, 0) == sizeof *header &&
           header->copies[0].ready &&
           memcmp(&header->copies[0], &header->copies[1], sizeof header->copies[0]) == 0;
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

static struct hfi_sqlite_progress progress_of(const struct index_header *header)
{
    return (struct hfi_sqlite_progress){header->copies[0].salt, header->copied, header->attempted};
}

static bool same_progress(struct hfi_sqlite_progress a, struct hfi_sqlite_progress b)
{
    return a.salt == b.salt && a.copied == b.copied && a.attempted == b.attempted;
}

static bool digest_start(int fd, uint64_t *digest)
{
    char page[4096];
    ssize_t got = 1;
    *digest = 0;
    for (off_t at = 0; at < DIGESTED_SIZE && got > 0; at += got)
        if ((got = pread(fd, page, sizeof page, at)) > 0)
            *digest = hfi_sqlite_hash(*digest, page, (size_t)got);
    return got >= 0;
}

static int64_t nanoseconds(struct statx_timestamp time)
{
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Only a checkpoint writes to the database file, and it says so in the index before and after. So
 * if the file's contents changed while the index showed none, something else wrote them. */
static bool database_overwritten(struct hfi_sqlite_files *files, const struct statx *about,
                                 const struct index_header *header)
{
    struct hfi_sqlite_progress progress = progress_of(header);
    bool no_checkpoint = same_progress(progress, files->seen.progress);
    bool touched = nanoseconds(about->stx_ctime) != nanoseconds(files->seen.time);
    if (no_checkpoint && !touched)
        return false;
    uint64_t digest = 0;
    struct index_header again;
    bool settled = progress.salt != 0 && progress.copied == progress.attempted &&
                   digest_start(files->database.descriptor->fd, &digest) &&
                   read_header(files, &again) && same_progress(progress_of(&again), progress);
    bool proven = no_checkpoint && settled && files->seen.settled && digest != files->seen.digest;
    files->changed |= touched;
    files->seen.time = about->stx_ctime;
    files->seen.progress = progress;
    files->seen.settled = settled;
    files->seen.digest = digest;
    return proven;
}

/* The log's pages would corrupt the new contents. But commits made on top of those must stay. */
static void remove_earlier_log(const struct hfi_sqlite_files *files, const struct statx *database)
{
    struct statx log;
    if (hfi_sqlite_examine(files->log->path, 0, STATX_MTIME, &log) &&
        nanoseconds(log.stx_mtime) <= nanoseconds(database->stx_ctime))
        remove_side_file(files->log);
}

/* Touching a mapping past the end of its file is a SIGBUS, so the index is made as long again. */
static bool index_cut_short(const struct hfi_sqlite_files *files)
{
    int fd = files->index.descriptor->fd;
    off_t mapped = (off_t)files->region_count * HFI_SQLITE_REGION_SIZE;
    if (lseek(fd, 0, SEEK_END) >= mapped)
        return false;
    remove_side_file(&files->index);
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
    struct index_header header;
    if (!read_header(files, &header))
        return true;
    if (log_falls_short(files, &header)) {
        if (hfi_sqlite_in_place(files))
            remove_side_file(&files->index); /* the next is built from the log as it is */
        return go_stale(files, overwritten);
    }
    if (database_overwritten(files, &about, &header)) {
        if (hfi_sqlite_in_place(files))
            remove_earlier_log(files, &about);
        return go_stale(files, overwritten);
    }
    return true;
}

bool hfi_sqlite_intact(struct hfi_sqlite_files *files)
{
    return hfi_sqlite_undamaged(files) && hfi_sqlite_in_place(files);
}
