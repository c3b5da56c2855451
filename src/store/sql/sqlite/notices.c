#include "store/sql/sqlite/notices.h"

#include <errno.h>
#include <stdlib.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "base/text.h"

/* The folder's bytes are divided by a hash of the database's name, and then by one of the three
 * files' identities. In such a slot there is a byte for each second since boot, and a notice locks
 * those up to its end. Names often share so short a hash, so a notice also locks a byte that is
 * picked by a long one: its signature. */
#define SLOT_SIZE (INT64_C(1) << 28)
#define SLOTS_PER_NAME (INT64_C(1) << 20)
#define NAMES (INT64_C(1) << 13)
#define SLOTS_START (INT64_C(1) << 61)
#define SIGNATURES_START (INT64_C(1) << 62)

enum { US_PER_S = 1000000 };

struct hfi_sqlite_notice {
    struct hfi_sqlite_descriptor *folder;
    off_t slot;
    int64_t end; /* in seconds on the lease clock, or 0 if it is withdrawn */
    size_t holds;
    struct hfi_sqlite_notice *next;
};

struct hfi_sqlite_noted_hold {
    char id[HFI_CLAIM_ID_LENGTH];
    int64_t end;
    struct hfi_sqlite_notice *notice;
    UT_hash_handle hh;
};

static struct hfi_sqlite_notices *notices_of(const struct hfi_sqlite_connection *connection)
{
    return &((struct hfi_sqlite *)connection->base.sql)->notices;
}

static int64_t seconds_after(const struct hfi_sqlite_connection *connection, int64_t us)
{
    return hfi_min((hfi_sqlite_lease_clock(connection) + us) / US_PER_S, SLOT_SIZE - 2);
}

static uint64_t name_hash(const struct hfi_sqlite_files *files)
{
    const char *name = strrchr(files->database.path, '/');
    return hfi_hash(0, name, strlen(name));
}

static off_t first_slot(const struct hfi_sqlite_files *files)
{
    return SLOTS_START + (off_t)(name_hash(files) % NAMES) * SLOTS_PER_NAME * SLOT_SIZE;
}

/* The time of birth counts, because a new file often gets the inode of the one just removed. */
static off_t own_slot(const struct hfi_sqlite_files *files)
{
    const struct hfi_sqlite_part *parts[] = {&files->database, files->log, &files->index};
    uint64_t hash = 0;
    for (size_t i = 0; i < 3 && parts[i] && parts[i]->descriptor; i++) {
        const struct statx *about = &parts[i]->descriptor->about;
        hash = hfi_hash(hash, &about->stx_ino, sizeof about->stx_ino);
        hash = hfi_hash(hash, &about->stx_btime, sizeof about->stx_btime);
    }
    return first_slot(files) + (off_t)(hash % SLOTS_PER_NAME) * SLOT_SIZE;
}

static off_t signature(const struct hfi_sqlite_files *files, off_t slot)
{
    uint64_t hash = hfi_hash(name_hash(files), &slot, sizeof slot);
    return SIGNATURES_START + (off_t)(hash % SLOTS_START);
}

/* Whether any of the slots from `start` to `end` has a notice that is still in force. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are notices for other files */
static bool in_force(const struct hfi_sqlite_connection *connection, off_t start, off_t end)
{
    if (start >= end)
        return false;
    int folder = connection->turn.folder;
    struct flock found = hfi_sqlite_find_lock(folder, start, end - start);
    if (found.l_type != F_RDLCK || found.l_start < start)
        return false;
    off_t slot = found.l_start - found.l_start % SLOT_SIZE;
    return (hfi_sqlite_find_lock(folder, slot + seconds_after(connection, 0), 1).l_type ==
                F_RDLCK &&
            hfi_sqlite_find_lock(folder, signature(connection->files, slot), 1).l_type ==
                F_RDLCK) ||
           in_force(connection, start, slot) || in_force(connection, slot + SLOT_SIZE, end);
}

hf_status hfi_sqlite_heed_notices(struct hfi_sqlite_connection *connection)
{
    off_t first = first_slot(connection->files);
    off_t own = own_slot(connection->files);
    if (!in_force(connection, first, own) &&
        !in_force(connection, own + SLOT_SIZE, first + SLOTS_PER_NAME * SLOT_SIZE))
        return HF_OK;
    hfi_reached(&connection->base.sql->store);
    return hfi_sql_fail(&connection->base, HFI_SQL_AILING,
                        "the file, or a side file, was removed or replaced under a holder; nothing "
                        "is granted until it unlocks or its lease ends");
}

static void move_end(struct hfi_sqlite_notice *notice, int64_t end)
{
    if (end > notice->end)
        hfi_sqlite_lock(notice->folder->fd, F_RDLCK, notice->slot, end);
    else if (end < notice->end)
        hfi_sqlite_lock(notice->folder->fd, F_UNLCK, notice->slot + end, SLOT_SIZE - end);
    notice->end = end;
}

static void leave_notice(struct hfi_sqlite_noted_hold *hold)
{
    if (hold->notice && --hold->notice->holds == 0)
        move_end(hold->notice, 0);
    hold->notice = NULL;
}

static void forget(struct hfi_sqlite_notices *notices, struct hfi_sqlite_noted_hold *hold)
{
    leave_notice(hold);
    HASH_DEL(notices->holds, hold);
    free(hold);
}

static void discard(struct hfi_sqlite_notices *notices, struct hfi_sqlite_notice *notice)
{
    LL_DELETE(notices->posted, notice);
    hfi_sqlite_descriptor_close(notice->folder);
    free(notice);
}

/* Forgets the holds that ran out with no release, and ends each notice with its longest hold. */
static void tidy(struct hfi_sqlite_notices *notices, int64_t now)
{
    notices->tidied = now;
    struct hfi_sqlite_notice *notice;
    struct hfi_sqlite_notice *next_notice;
    LL_FOREACH_SAFE(notices->posted, notice, next_notice)
    {
        int64_t end = 0;
        struct hfi_sqlite_noted_hold *hold;
        struct hfi_sqlite_noted_hold *next;
        HASH_ITER(hh, notices->holds, hold, next)
        {
            if (hold->end <= now)
                forget(notices, hold);
            else if (hold->notice == notice)
                end = hfi_max(end, hold->end);
        }
        move_end(notice, end);
        if (notice->holds == 0 && notice != notices->posted)
            discard(notices, notice);
    }
}

/* Returns NULL and sets errno on failure. */
static struct hfi_sqlite_notice *notice_for(const struct hfi_sqlite_connection *connection)
{
    struct hfi_sqlite_notices *notices = notices_of(connection);
    off_t slot = own_slot(connection->files);
    struct hfi_sqlite_notice *notice;
    LL_SEARCH_SCALAR(notices->posted, notice, slot, slot);
    errno = ENOMEM;
    if (notice || !(notice = malloc(sizeof *notice)))
        return notice;
    /* A description of its own outlasts the connection, and shows to this client's others. */
    *notice = (struct hfi_sqlite_notice){
        .folder = hfi_sqlite_descriptor_reopen(connection->turn.folder), .slot = slot};
    if (!notice->folder) {
        free(notice);
        return NULL;
    }
    hfi_sqlite_lock(notice->folder->fd, F_RDLCK, signature(connection->files, slot), 1);
    LL_PREPEND(notices->posted, notice);
    return notice;
}

static struct hfi_sqlite_noted_hold *find_hold(struct hfi_sqlite_notices *notices, const char *id)
{
    struct hfi_sqlite_noted_hold *hold;
    HASH_FIND(hh, notices->holds, id, HFI_CLAIM_ID_LENGTH, hold);
    return hold;
}

hf_status hfi_sqlite_note_renewal(struct hfi_sqlite_connection *connection, const char *id,
                                  int64_t lease_us)
{
    if (connection->turn.folder < 0)
        return HF_OK;
    struct hfi_sqlite_notices *notices = notices_of(connection);
    int64_t now = seconds_after(connection, 0);
    pthread_mutex_lock(&notices->mutex);
    struct hfi_sqlite_noted_hold *hold = find_hold(notices, id); /* gone, if just released */
    struct hfi_sqlite_notice *notice = hold ? notice_for(connection) : NULL;
    hf_status status = HF_OK;
    if (hold && !notice)
        status = errno == ENOMEM ? hfi_no_memory()
                                 : hfi_fail(HF_UNAVAILABLE, "cannot open the file's folder: %m");
    if (notice) {
        hold->end = hfi_max(hold->end, seconds_after(connection, lease_us) + 1);
        move_end(notice, hfi_max(notice->end, hold->end));
        notice->holds++;
        leave_notice(hold);
        hold->notice = notice;
    }
    if (now != notices->tidied)
        tidy(notices, now);
    pthread_mutex_unlock(&notices->mutex);
    return status;
}

hf_status hfi_sqlite_note_grant(struct hfi_sqlite_connection *connection, const char *id,
                                int64_t lease_us)
{
    if (connection->turn.folder < 0)
        return HF_OK;
    struct hfi_sqlite_notices *notices = notices_of(connection);
    struct hfi_sqlite_noted_hold *hold = malloc(sizeof *hold);
    if (!hold)
        return hfi_no_memory();
    *hold = (struct hfi_sqlite_noted_hold){.end = seconds_after(connection, lease_us) + 1};
    memcpy(hold->id, id, sizeof hold->id);
    pthread_mutex_lock(&notices->mutex);
    HASH_ADD(hh, notices->holds, id, sizeof hold->id, hold);
    bool added = hold->hh.tbl;
    pthread_mutex_unlock(&notices->mutex);
    if (added)
        return hfi_sqlite_note_renewal(connection, id, lease_us);
    free(hold);
    return hfi_no_memory();
}

void hfi_sqlite_note_release(struct hfi_sqlite_connection *connection, const char *id)
{
    struct hfi_sqlite_notices *notices = notices_of(connection);
    pthread_mutex_lock(&notices->mutex);
    struct hfi_sqlite_noted_hold *hold = find_hold(notices, id);
    if (hold)
        forget(notices, hold);
    pthread_mutex_unlock(&notices->mutex);
}

bool hfi_sqlite_has_holds(struct hfi_sqlite_connection *connection)
{
    struct hfi_sqlite_notices *notices = notices_of(connection);
    pthread_mutex_lock(&notices->mutex);
    bool any = notices->holds || connection->turn.folder < 0; /* without it, none is noted */
    pthread_mutex_unlock(&notices->mutex);
    return any;
}

void hfi_sqlite_notices_init(struct hfi_sqlite_notices *notices)
{
    *notices = (struct hfi_sqlite_notices){0};
    pthread_mutex_init(&notices->mutex, NULL);
}

void hfi_sqlite_notices_destroy(struct hfi_sqlite_notices *notices)
{
    while (notices->holds)
        forget(notices, notices->holds); /* NOLINT(clang-analyzer-unix.Malloc): uthash moves on */
    while (notices->posted)
        discard(notices, notices->posted);
    pthread_mutex_destroy(&notices->mutex);
}
