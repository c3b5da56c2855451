/* Descriptors. An eventfd and a timerfd are the same here: each is readable from some time on. A
 * run never reuses a number, so any use of a closed one is caught. */
#ifndef SIM_DESCRIPTOR_H
#define SIM_DESCRIPTOR_H

#include <time.h>

#include "os/scheduler.h"

void descriptors_begin(void);

int descriptor_new(void);
void descriptor_close(int fd);
void descriptor_set(struct process *process, int fd, int64_t readable_at);
bool descriptor_readable(const struct process *process, int fd);

/* Blocks until it is readable, or `until`. */
bool descriptor_wait(int fd, int64_t until);

static inline int64_t nanoseconds(const struct timespec *time)
{
    return time->tv_sec * SECOND + time->tv_nsec;
}

#endif
