/* What /proc says of one process. */
#ifndef HOLDFAST_CLI_PROCESS_H
#define HOLDFAST_CLI_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

struct process {
    pid_t parent;
    char name[16];
    bool stopped;
    bool exiting;          /* or a zombie */
    unsigned long ignored; /* bit N - 1 is set if it ignores the standard signal N */
};

/* False if the process has gone. */
bool process_read(pid_t pid, struct process *process);

/* The same, with a descriptor that names this process even once its pid is reused; or -1. */
int process_open(pid_t pid, struct process *process);

void process_signal(int fd, pid_t pid, int signal);

bool process_ignores(pid_t pid, int signal);

#endif
