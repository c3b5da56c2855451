#include "waiting.h"

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "clock.h"
#include "signals.h"

enum {
    FIRST_DRAW_MS = 250,
    REDRAW_MS = 1000,
    LASTING_MS = 5000,
    REMINDER_MS = 60000,
    USUAL_COLUMNS = 80
};

struct view {
    struct phrase holders;
    size_t place; /* of this process among the waiters, from 1; 0 if it is not there */
    size_t waiters;
    pid_t suspect; /* a process on this host to look for among the holders */
    bool suspect_holds;
    bool exclusive; /* the lock is held so */
};

static struct {
    hf_client *client;
    const char *name;
    pthread_t thread;
    sem_t done;
    pthread_mutex_t mutex; /* guards `drawn`, with the writes that change it */
    bool drawn;
} line = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static bool is_claim_of(const hf_claim_info *claim, pid_t pid)
{
    char host[HOST_NAME_MAX + 1] = "";
    return claim->pid == pid && gethostname(host, sizeof host - 1) == 0 &&
           strcmp(claim->host, host) == 0;
}

static int look(const hf_lock_info *lock, void *arg)
{
    struct view *view = arg;
    const hf_claim_info *first = lock->claims;
    char others[64] = "";
    view->exclusive = lock->holders > 0 && first->mode == HF_EXCLUSIVE;
    if (lock->holders > 1)
        snprintf(others, sizeof others, " and %zu more", lock->holders - 1);
    else if (lock->holders == 1 && first->lease_left_ms == 0)
        snprintf(others, sizeof others, ", which seems dead; wait out its lease, or break --now");
    if (lock->holders > 0)
        snprintf(view->holders.text, sizeof view->holders.text, "held by %.550s%s%.20s%s",
                 claimant(first).text, first->held_ms < 0 ? "" : " for ",
                 first->held_ms < 0 ? "" : duration(first->held_ms).text, others);

    for (const hf_claim_info *claim = first; claim; claim = claim->next) {
        view->waiters += !claim->held;
        if (!claim->held && is_claim_of(claim, getpid()))
            view->place = view->waiters;
        view->suspect_holds |= claim->held && is_claim_of(claim, view->suspect);
    }
    return 0;
}

struct phrase describe_holders(hf_client *client, const char *name)
{
    struct view view = {0};
    hf_inspect(client, name, look, &view);
    return view.holders;
}

bool is_held_by(hf_client *client, const char *name, pid_t pid)
{
    struct view view = {.suspect = pid};
    hf_inspect(client, name, look, &view);
    return view.suspect_holds;
}

/* A job in the background must not write over what the user is typing. */
static bool in_foreground(void)
{
    pid_t group = tcgetpgrp(STDERR_FILENO);
    return group < 0 || group == getpgrp();
}

enum { TEXT_SIZE = 2048 };

/* Asks the store, and returns what it showed. */
static struct view describe_wait(char text[TEXT_SIZE])
{
    struct view view = {.suspect = getpid()};
    hf_status status = hf_inspect(line.client, line.name, look, &view);
    const char *state =
        status == HF_OK || status == HF_NOT_FOUND ? view.holders.text : hf_last_error();
    char place[64] = "";
    if (view.place)
        snprintf(place, sizeof place, " (%zu of %zu in the queue)", view.place, view.waiters);
    snprintf(text, TEXT_SIZE, "waiting for '%s'%s%s%s", line.name, place, *state ? ": " : "",
             state);
    return view;
}

static void draw(void)
{
    char text[TEXT_SIZE];
    describe_wait(text);

    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    make_printable(text, (size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1);
    pthread_mutex_lock(&line.mutex);
    fprintf(stderr, "\r%s\033[K", text);
    line.drawn = true;
    pthread_mutex_unlock(&line.mutex);
}

static void erase(void)
{
    if (line.drawn && in_foreground())
        fputs("\r\033[K", stderr);
    line.drawn = false;
}

void say_above_line(enum verbosity level, const char *text)
{
    if (level > verbosity)
        return;
    pthread_mutex_lock(&line.mutex);
    erase();
    say(level, "%s", text);
    pthread_mutex_unlock(&line.mutex);
}

static atomic_bool said_still_waiting;

void say_still_waiting(const char *why)
{
    char text[2048];
    snprintf(text, sizeof text, HF_LOG_STILL_WAITING "%s", why);
    if (!atomic_exchange(&said_still_waiting, true))
        say_above_line(NORMAL, text);
}

void note_store_is_back(void)
{
    said_still_waiting = false;
}

static bool still_waiting_after(int64_t ms)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timespec until = timespec_of(now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000 + ms);
    return sem_timedwait(&line.done, &until) != 0;
}

/* A slow store is no reason to name a holder, so the first line needs a sign of contention. Some
 * layouts show no waiters, and shared holders are then a sign only if the wait goes on. */
static void *keep_saying(void *unused)
{
    int64_t start = now_ms();
    bool said = false;
    for (int64_t pause_ms = FIRST_DRAW_MS; still_waiting_after(pause_ms);) {
        char text[TEXT_SIZE];
        struct view view = describe_wait(text);
        bool lasting = now_ms() - start >= LASTING_MS;
        bool contended = *view.holders.text && (view.place || view.exclusive || lasting);
        bool granted = view.suspect_holds && !view.place;
        if (!granted && (said || contended)) {
            say(VERBOSE, "%s%s", said ? "still " : "", text);
            said = true;
        }
        pause_ms = said ? REMINDER_MS : REDRAW_MS;
    }
    return unused;
}

static void *keep_drawing(void *unused)
{
    for (int64_t pause_ms = FIRST_DRAW_MS; still_waiting_after(pause_ms); pause_ms = REDRAW_MS)
        if (in_foreground())
            draw();
    pthread_mutex_lock(&line.mutex);
    erase();
    pthread_mutex_unlock(&line.mutex);
    return unused;
}

void waiting_line_start(hf_client *client, const char *name)
{
    const char *term = getenv("TERM");
    bool can_draw = isatty(STDERR_FILENO) && !(term && strcmp(term, "dumb") == 0);
    if (verbosity < (can_draw ? NORMAL : VERBOSE))
        return;
    line.client = client;
    line.name = name;
    sem_init(&line.done, 0, 0);
    sigset_t before;
    block_signals(NULL, &before);
    if (pthread_create(&line.thread, NULL, can_draw ? keep_drawing : keep_saying, NULL) != 0)
        line.client = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void waiting_line_stop(void)
{
    if (!line.client)
        return;
    sem_post(&line.done);
    pthread_join(line.thread, NULL);
    line.client = NULL;
}
