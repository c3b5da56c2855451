#include "job/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PID_LIMIT = 1 << 22 /* the kernel's */, LISTED_MAX = 1 << 16, PASSES_MAX = 4 };

/* Static, so that stopping a job does not need memory that may not be there. */
static unsigned char members[PID_LIMIT / 8]; /* one bit for each pid */
static pid_t listed[LISTED_MAX];             /* parents first */
static size_t listed_count;

static bool is_member(pid_t pid)
{
    return pid > 0 && pid < PID_LIMIT && (members[pid / 8] >> (pid % 8) & 1);
}

static void add_member(pid_t pid)
{
    if (pid > 0 && pid < PID_LIMIT)
        members[pid / 8] |= 1U << (pid % 8);
}

static pid_t pid_in(const char *text)
{
    return (pid_t)strtol(text, NULL, 10);
}

/* 0 if the process has gone. */
static pid_t parent_of(pid_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    /* "pid (name) state parent", where the name may hold anything. */
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? pid_in(name_end + 4) : 0;
}

bool tree_adopt_orphans(void)
{
    char self[16] = "";
    if (readlink("/proc/self", self, sizeof self - 1) < 0 || pid_in(self) != getpid()) {
        errno = ENOENT;
        return false;
    }
    return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

bool tree_contains(pid_t root, pid_t pid)
{
    while (pid > 0 && pid != root)
        pid = parent_of(pid);
    return pid == root;
}

/* Adds the children of members, and returns whether there were any. SIGKILL goes out as each is
 * found, which gives it no time to fork and exit. */
static bool sweep(DIR *proc, int signal)
{
    bool found = false;
    rewinddir(proc);
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = pid_in(entry->d_name);
        if (pid <= 0 || is_member(pid) || !is_member(parent_of(pid)))
            continue;
        add_member(pid);
        found = true;
        if (signal == SIGKILL || listed_count == LISTED_MAX)
            kill(pid, signal);
        else
            listed[listed_count++] = pid;
    }
    return found;
}

void tree_signal(const pid_t *roots, size_t root_count, int signal)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    memset(members, 0, sizeof members);
    listed_count = 0;
    for (size_t i = 0; i < root_count; i++)
        add_member(roots[i]);
    /* Once pids have wrapped around, a child may be listed before its parent. */
    for (int pass = 0; pass < PASSES_MAX && sweep(proc, signal); pass++)
        continue;
    closedir(proc);

    /* Only now, so that what a process starts in order to clean up is not signalled too. */
    for (size_t i = 0; i < listed_count; i++)
        kill(listed[i], signal);
    for (size_t i = 0; i < listed_count; i++)
        kill(listed[i], SIGCONT);
}
