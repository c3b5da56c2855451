/* Waiting for the file's write lock.
 *
 * SQLite's waiters can only poll, so a writer in a tight loop would starve them. One that has
 * waited long therefore raises a flag, and other writers hold back until they have waited as long.
 * The flag is a read lock on a byte of the folder. Which byte depends on the time, so the flag of a
 * frozen process soon stops counting.
 *
 * The attempts of a crowd would leave the writer no CPU to finish with. So a second flag marks the
 * one that is next, and the others only watch that, which costs far less.
 *
 * None of this bears on safety. */
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>

#include "base/fork.h"
#include "base/fork_gate.h"
#include "base/process.h"
#include "store/sql/sqlite/sqlite.h"

#define LONG_WAIT (8 * HFI_MS)
#define FLAG_PERIOD (64 * HFI_MS)
#define SHORTEST_PAUSE (HFI_MS / 20)
#define LONGEST_PAUSE (4 * HFI_MS)
#define LONGEST_PAUSE_IN_CROWD (500 * HFI_MS)

/* Where each flag's bytes start. */
#define WAITED_LONG 0
#define IS_NEXT (INT64_C(1) << 31)

void hfi_sqlite_turn_open(struct hfi_sqlite_turn *turn, const char *path, ino_t inode)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    hfi_opening_begin();
    turn->folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    hfi_opening_end(turn->folder); /* if that fails, a flag left in a child soon stops counting */
    turn->base = (off_t)(inode % 1024 + 1) << 20;
}

static off_t flag_at(const struct hfi_sqlite_turn *turn, hfi_time now)
{
    return turn->base + (off_t)(now / FLAG_PERIOD % (1 << 20));
}

static void raise_flag(const struct hfi_sqlite_turn *turn, off_t byte)
{
    fcntl(turn->folder, F_OFD_SETLK,
          &(struct flock){.l_type = F_RDLCK, .l_start = byte, .l_len = 1});
}

/* Moves both flags to `byte`, or lowers them if that is 0. */
static void set_flags(struct hfi_sqlite_turn *turn, off_t byte)
{
    if (byte == turn->flag)
        return;
    fcntl(turn->folder, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    if (byte) {
        raise_flag(turn, IS_NEXT + byte);
        raise_flag(turn, WAITED_LONG + byte);
    }
    turn->flag = byte;
}

static bool another(const struct hfi_sqlite_turn *turn, off_t flag, hfi_time now)
{
    struct flock probe = {.l_type = F_WRLCK, .l_start = flag + flag_at(turn, now) - 1, .l_len = 2};
    return fcntl(turn->folder, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
}

/* Sleeps for about half of the wait so far. False once the call is over. */
static bool rest(const struct hfi_sqlite_turn *turn, hfi_time now)
{
    if (hfi_call_cancelled(turn->call) || now >= turn->call->deadline)
        return false;
    int64_t span = hfi_min(hfi_max((now - turn->since) / 2, SHORTEST_PAUSE), LONGEST_PAUSE);
    struct timespec pause = hfi_timespec(span / 2 + (int64_t)(hfi_random() % (uint64_t)(span / 2)));
    unsigned section = hfi_suspend_section();
    nanosleep(&pause, NULL);
    hfi_resume_section(section);
    return true;
}

bool hfi_sqlite_turn_has_line(const struct hfi_sqlite_turn *turn)
{
    return !turn->flag && another(turn, IS_NEXT, hfi_now());
}

/* Waits while another connection is next. The watchdog holds back for nobody. */
static void stand_in_line(struct hfi_sqlite_turn *turn)
{
    while (!turn->call->urgent && hfi_sqlite_turn_has_line(turn)) {
        hfi_time now = hfi_now();
        int64_t span = hfi_min((now - turn->since) / 2, LONGEST_PAUSE_IN_CROWD);
        if (span > LONGEST_PAUSE ? hfi_back_off(UINT_MAX, span / HFI_MS, turn->call) != HF_OK
                                 : !rest(turn, now))
            return;
    }
}

/* Takes the place of the next, if it has waited long enough. */
static void step_up(struct hfi_sqlite_turn *turn)
{
    hfi_time now = hfi_now();
    if (now - turn->since >= LONG_WAIT)
        set_flags(turn, flag_at(turn, now));
}

void hfi_sqlite_turn_begin(struct hfi_sqlite_turn *turn, bool writes, const struct hfi_call *call)
{
    hfi_time now = turn->since = hfi_now();
    turn->call = call;
    if (!writes || call->urgent || !another(turn, WAITED_LONG, now))
        return;
    while (now - turn->since < LONG_WAIT && rest(turn, now) && another(turn, WAITED_LONG, now))
        now = hfi_now();
    stand_in_line(turn);
    step_up(turn);
}

bool hfi_sqlite_turn_wait(struct hfi_sqlite_turn *turn, bool blocks_others)
{
    if (!turn->call || !rest(turn, hfi_now()) ||
        (turn->parks_in_line && hfi_sqlite_turn_has_line(turn)))
        return false;
    if (!blocks_others)
        stand_in_line(turn);
    step_up(turn);
    return true;
}

void hfi_sqlite_turn_end(struct hfi_sqlite_turn *turn)
{
    set_flags(turn, 0);
    turn->call = NULL;
    turn->parks_in_line = false;
}
