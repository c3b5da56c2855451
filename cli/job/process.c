#include "job/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum { FIELD_NAME = 2, FIELD_PARENT = 4, FIELD_FLAGS = 9, FIELD_IGNORED = 33 };

enum { FLAG_EXITING = 4 }; /* the kernel's PF_EXITING */

static unsigned long field(const char *name_end, int number)
{
    const char *at = name_end;
    for (int i = FIELD_NAME; at && i < number; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoul(at, NULL, 10) : 0;
}

static bool read_stat(int folder, const char *path, struct process *process)
{
    char text[1024];
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    /* "pid (name) state parent ...", where the name may hold anything. */
    const char *name = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name || !name_end)
        return false;
    snprintf(process->name, sizeof process->name, "%.*s", (int)(name_end - name - 1), name + 1);
    process->parent = (pid_t)field(name_end, FIELD_PARENT);
    process->stopped = strncasecmp(name_end, ") T", 3) == 0; /* "t" under a debugger */
    process->exiting = field(name_end, FIELD_FLAGS) & FLAG_EXITING;
    process->ignored = field(name_end, FIELD_IGNORED);
    return true;
}

bool process_read(pid_t pid, struct process *process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return read_stat(AT_FDCWD, path, process);
}

int process_open(pid_t pid, struct process *process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || read_stat(fd, "stat", process))
        return fd;
    close(fd);
    return -1;
}

void process_signal(int fd, pid_t pid, int signal)
{
    /* Where the kernel or a sandbox lacks the call, the job must still be stopped. */
    if (syscall(SYS_pidfd_send_signal, fd, signal, NULL, 0) != 0 && errno != ESRCH)
        kill(pid, signal);
}

bool process_ignores(pid_t pid, int signal)
{
    struct process process;
    return process_read(pid, &process) && (process.ignored >> (signal - 1) & 1);
}
