/* The core's static and thread-local variables. Each simulated process has a copy of the first, and
 * each thread of the second. The core is a shared library here, so both are whole segments. */
#ifndef SIM_VARIABLES_H
#define SIM_VARIABLES_H

enum variables { STATICS, THREAD_LOCALS };

void variables_begin(void);

/* A copy with the values that the variables have when a program starts. */
void *variables_new(enum variables kind);

/* Saves the copy that is in place, and puts this one there. */
void variables_use(enum variables kind, void *copy);

#endif
