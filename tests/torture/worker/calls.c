#include "calls.h"

#include <errno.h>
#include <fcntl.h>
#include <holdfast/record.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "through_events.h"

static int history = -1;

int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec / 1000;
}

void sleep_for(int64_t length)
{
    if (length > 0)
        usleep((useconds_t)length);
}

void die(const char *what)
{
    fprintf(stderr, "%s (%s; %s)\n", what, strerror(errno), hf_last_error());
    _exit(1);
}

void history_open(const char *folder, const char *actor)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%d.events", folder, actor, (int)getpid());
    history = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (history < 0)
        die(path);
}

static const char *status_name(hf_status status)
{
#define NAME(name, value, text) [value] = #name,
    static const char *const names[] = {HF_STATUS_TABLE(NAME)};
    return names[status] + strlen("HF_");
}

/* One write for each line and no buffer, so that a kill takes no more than the last. */
static void write_line(const struct turn *turn, const char *kind, hf_status status, int64_t start,
                       int64_t value, const char *message)
{
    int64_t end = now();
    bool plain = status == HF_OK || status == HF_BUSY || status == HF_CANCELLED;
    char mode[16] = "x";
    if (turn->options.mode == HF_SHARED)
        snprintf(mode, sizeof mode, "s%" PRIu32, turn->options.limit);
    char line[1024];
    int size = snprintf(line, sizeof line,
                        "%" PRId64 " %" PRId64 " %d %s %s %s %" PRId64 " %s %" PRId64 " %s%.400s\n",
                        start, end, turn->thread, kind, turn->name, mode, turn->token,
                        status_name(status), value, turn->facts, plain ? "" : message);
    if (write(history, line, (size_t)size) != size)
        die("cannot write the history");
}

void note(const struct turn *turn, const char *kind, hf_status status, int64_t start, int64_t value)
{
    write_line(turn, kind, status, start, value, last_error_or_event());
}

void note_event(const struct turn *turn, const char *kind, const hf_event *event, int64_t start,
                int64_t value)
{
    write_line(turn, kind, event->status, start, value, event->message);
}

void set_mode(struct turn *turn, const char *mode)
{
    turn->options.mode = *mode == 's' ? HF_SHARED : HF_EXCLUSIVE;
    turn->options.limit = (uint32_t)strtoul(mode + 1, NULL, 10);
}

static void note_lock(struct turn *turn, const char *kind, hf_status status, int64_t start,
                      int64_t wait_ms)
{
    turn->token = status == HF_OK ? hf_token(turn->hold) : 0;
    note(turn, kind, status, start, wait_ms);
    if (status == HF_OK)
        check(turn);
}

hf_status lock(struct turn *turn, int64_t wait_ms)
{
    bool cancels = turn->options.cancel != NULL;
    int64_t start = now();
    hf_status status = (turn->locks_by_event ? lock_through_events : hf_lock)(
        turn->client, turn->name, cancels ? HF_FOREVER : wait_ms, &turn->options, &turn->hold);
    static const char *const kinds[2][2] = {{"lock", "lock-until-cancel"},
                                            {"start", "start-until-cancel"}};
    note_lock(turn, kinds[turn->locks_by_event][cancels], status, start, wait_ms);
    return status;
}

hf_status lock_both(struct turn turns[2], int64_t wait_ms)
{
    const char *names[] = {turns[0].name, turns[1].name};
    hf_hold holds[2] = {0};
    int64_t start = now();
    hf_status status = hf_lock_all(turns->client, names, 2, wait_ms, &turns->options, holds);
    for (size_t i = 0; i < 2; i++) {
        turns[i].hold = holds[i];
        note_lock(&turns[i], "lock-all", status, start, wait_ms);
    }
    return status;
}

void reenter(const struct turn *turn)
{
    hf_hold inner;
    int64_t start = now();
    hf_status status = hf_lock(turn->client, turn->name, HF_TRY, &turn->options, &inner);
    note(turn, "reenter", status, start, status == HF_OK ? hf_token(inner) : 0);
    if (status == HF_OK)
        hf_unlock(inner);
    check(turn);
}

hf_status unlock(const struct turn *turn)
{
    int64_t start = now();
    note(turn, "leave", HF_OK, start, 0);
    hf_status status = (turn->unlocks_by_event ? unlock_through_events : hf_unlock)(turn->hold);
    note(turn, "unlock", status, start, 0);
    return status;
}

void trespass(const struct turn *turn)
{
    int64_t start = now();
    note(turn, "trespass", hf_unlock(turn->hold), start, 0);
}

bool check(const struct turn *turn)
{
    int64_t start = now();
    int64_t remaining_ms = hf_remaining_ms(turn->hold);
    hf_status status = remaining_ms > 0 ? HF_OK : hf_check(turn->hold);
    note(turn, "check", status, start, remaining_ms);
    return status == HF_OK;
}

static const char *record_key(const struct turn *turn, char key[HF_NAME_MAX])
{
    snprintf(key, HF_NAME_MAX, "record-%s", turn->name);
    return key;
}

static bool lacks_records(void)
{
    return getenv("TORTURE_NO_RECORDS") != NULL;
}

hf_status read_record(const struct turn *turn)
{
    if (lacks_records())
        return HF_UNSUPPORTED;
    char key[HF_NAME_MAX];
    hf_record record;
    int64_t start = now();
    hf_status status = hf_record_get(turn->client, record_key(turn, key), turn->token, &record);
    note(turn, "read", status, start, record.value ? strtoll(record.value, NULL, 10) : 0);
    free(record.value);
    return status;
}

hf_status write_record(const struct turn *turn)
{
    if (lacks_records())
        return HF_UNSUPPORTED;
    char key[HF_NAME_MAX];
    char value[24];
    int size = snprintf(value, sizeof value, "%" PRId64, turn->token);
    int64_t start = now();
    note(turn, "offer", HF_OK, start, 0);
    hf_status status = hf_record_put(turn->client, record_key(turn, key), value, (size_t)size,
                                     HF_VERSION_ANY, turn->token, NULL);
    note(turn, "write", status, start, 0);
    return status;
}
