/* The life of an application's process: it opens a client, works, and closes it, once or twice. */
#ifndef SIM_PROCESS_H
#define SIM_PROCESS_H

#include "model.h"

/* Starts a process that opens its client after `delay`. */
struct process *application_start(int64_t delay);

/* Once all threads have ended. */
void application_check_leaks(const struct process *process);

#endif
