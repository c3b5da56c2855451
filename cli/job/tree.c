#include "job/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "job/process.h"
#include "signals.h"

enum { PID_LIMIT = 1 << 22 /* the kernel's */, LISTED_MAX = 1 << 16, PASSES_MAX = 4 };
enum { HELPER_MS = 50 };

struct pid_set {
    unsigned char bits[PID_LIMIT / 8];
};

/* Static, so that stopping a job does not need memory that may not be there. */
static struct pid_set spared;
static struct pid_set members;
static pid_t listed[LISTED_MAX]; /* the members: roots first, and parents before children */
static size_t listed_count;
static pid_t helper_pid;
static int64_t helper_until;

static bool has(const struct pid_set *set, pid_t pid)
{
    return set->bits[pid / 8] >> (pid % 8) & 1;
}

static void put(struct pid_set *set, pid_t pid, bool present)
{
    if (has(set, pid) != present)
        set->bits[pid / 8] ^= 1U << (pid % 8);
}

static int signal_for(pid_t pid, int signal)
{
    return signal == SIGKILL && pid == helper_pid && now_ms() < helper_until ? SIGCONT : signal;
}

static void add_member(pid_t pid, int signal)
{
    if (pid <= 0 || has(&members, pid) || has(&spared, pid))
        return;
    if (signal)
        kill(pid, signal_for(pid, signal));
    if (listed_count == LISTED_MAX)
        return;
    put(&members, pid, true);
    listed[listed_count++] = pid;
}

static void start_list(const pid_t *roots, size_t root_count)
{
    while (listed_count > 0)
        put(&members, listed[--listed_count], false);
    for (size_t i = 0; i < root_count; i++)
        add_member(roots[i], 0);
}

/* The file holds pids, each followed by a space. */
static bool add_children_of_thread(int threads, const char *thread, int signal)
{
    char text[4096];
    snprintf(text, sizeof text, "%s/children", thread);
    int fd = openat(threads, text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size;
    for (pid_t pid = 0; (size = read(fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == ' ')
                add_member(pid, signal);
            pid = *at == ' ' ? 0 : pid * 10 + (*at - '0');
        }
    }
    close(fd);
    return size == 0;
}

/* Sends each new member `signal`, unless that is 0. False if some could not be read. */
static bool add_children(pid_t parent, int signal)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", parent);
    DIR *threads = opendir(path);
    if (!threads)
        return false;
    bool complete = true;
    for (const struct dirent *thread; (thread = readdir(threads));)
        if (thread->d_name[0] != '.')
            complete &= add_children_of_thread(dirfd(threads), thread->d_name, signal);
    closedir(threads);
    return complete;
}

/* A listed process may have ended since, and its pid gone to a stranger, whose parent is no member.
 */
static void signal_member(pid_t pid, int signal)
{
    struct process process;
    int fd = process_open(pid, &process);
    if (fd < 0)
        return;
    if (has(&members, process.parent)) {
        process_signal(fd, pid, signal_for(pid, signal));
        if (signal == SIGTERM)
            process_signal(fd, pid, SIGCONT);
    }
    close(fd);
}

/* SIGKILL goes out before a process's children are read, so that it can add none. Our own children
 * keep their pids until we reap them, so they get it the moment they are read: that outruns a
 * daemon that keeps forking and exiting. Returns whether there may be any descendants. */
static bool kill_descendants(const pid_t *roots, size_t root_count)
{
    start_list(roots, root_count);
    size_t first = listed_count;
    bool complete = true;
    for (size_t i = 0; i < listed_count; i++) {
        if (i >= first)
            signal_member(listed[i], SIGKILL);
        complete &= add_children(listed[i], listed[i] == getpid() ? SIGKILL : 0);
    }
    return listed_count > first || !complete;
}

static void signal_descendants(const pid_t *roots, size_t root_count, int signal)
{
    start_list(roots, root_count);
    size_t first = listed_count;
    /* A process whose parent ends meanwhile moves to a list that has been read. */
    for (size_t pass = 0, known = 0; pass < PASSES_MAX && known < listed_count; pass++) {
        known = listed_count;
        for (size_t i = 0; i < listed_count; i++)
            add_children(listed[i], 0);
    }
    /* Only now, so that what a process starts in order to clean up is not signalled too. */
    for (size_t i = first; i < listed_count; i++)
        signal_member(listed[i], signal);
}

void tree_signal(const pid_t *roots, size_t root_count, int signal)
{
    if (signal == SIGKILL)
        kill_descendants(roots, root_count);
    else
        signal_descendants(roots, root_count, signal);
}

void tree_kill(void)
{
    pid_t self = getpid();
    sigset_t child = only_signal(SIGCHLD);
    for (int64_t since = now_ms(); kill_descendants(&self, 1);) {
        struct timespec pause = timespec_of(tree_kill_pause_ms(now_ms() - since));
        sigtimedwait(&child, NULL, &pause);
        while (tree_reap())
            continue;
    }
}

void tree_kill_last(pid_t helper)
{
    helper_pid = helper;
    helper_until = now_ms() + HELPER_MS;
}

int64_t tree_kill_pause_ms(int64_t elapsed_ms)
{
    return MIN(1 + elapsed_ms / 4, 1000);
}

pid_t tree_reap(void)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(status))
            return pid;
        put(&spared, pid, false);
    }
    return 0;
}

bool tree_adopt_orphans(void)
{
    /* It is missing too if /proc belongs to another pid namespace. */
    char path[48];
    snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
    return access(path, F_OK) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

void tree_spare_children(pid_t kept)
{
    start_list(&kept, 1);
    size_t first = listed_count;
    add_children(getpid(), 0);
    /* Asked after the list is read. From the moment that `kept` begins to exit, which is before
     * waitpid() shows it, the orphans of its tree pass it by and are in the list. */
    struct process process;
    if (!process_read(kept, &process) || process.parent != getpid() || process.exiting)
        return;
    for (size_t i = first; i < listed_count; i++)
        put(&spared, listed[i], true);
}

bool tree_contains(pid_t root, pid_t pid)
{
    struct process process;
    while (pid > 0 && pid != root && process_read(pid, &process))
        pid = process.parent;
    return pid == root;
}
