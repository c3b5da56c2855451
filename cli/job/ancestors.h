/* How a run whose environment was cleaned, as by `env -i` or sudo, finds the runs around it: it
 * looks for guards among its ancestors, and asks each for the variable that its job was given. */
#ifndef HOLDFAST_CLI_ANCESTORS_H
#define HOLDFAST_CLI_ANCESTORS_H

#include "job/wire.h"

struct ancestor {
    pid_t holdfast; /* the guard's parent */
    bool answered;
    struct message answer; /* text: the variable, or nothing from a nested run */
};

/* Fills in the next guard up from `ancestor->holdfast`, which starts as getppid(). False if there
 * is none. */
bool ancestors_next(struct ancestor *ancestor);

/* The guard's side: a socket to poll, or -1. */
int ancestors_listen(void);

/* Gives the variable to one caller, if that is part of the job. */
void ancestors_answer(int listener, const char *variable);

#endif
