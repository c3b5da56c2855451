/* The one clock: it never steps, and it counts the time that the machine spent suspended. */
#ifndef HOLDFAST_CLOCK_H
#define HOLDFAST_CLOCK_H

#include <linux/types.h>
#include <stdint.h>
#include <time.h>

#include "base/export.h"

typedef int64_t hfi_time; /* nanoseconds since boot */

#define HFI_NEVER INT64_MAX
#define HFI_MS INT64_C(1000000)

HFI_API hfi_time hfi_now(void);

/* A timerfd on this clock, or -1. */
int hfi_timerfd_new(void);
/* Makes the timer readable from `when` on, however often it is read. */
void hfi_timerfd_set(int timer, hfi_time when);

static inline int64_t hfi_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t hfi_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* `ms` after `from`, or HFI_NEVER if that is out of range. Negative waits count as none. */
static inline hfi_time hfi_after(hfi_time from, int64_t ms)
{
    return ms >= (HFI_NEVER - from) / HFI_MS ? HFI_NEVER : from + hfi_max(ms, 0) * HFI_MS;
}

/* For a span of less than 68 years, which fits any time_t. */
static inline struct timespec hfi_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / (1000 * HFI_MS)),
                             .tv_nsec = (long)(ns % (1000 * HFI_MS))};
}

/* A time as syscall() must pass it. On a 32-bit system the C library's struct timespec may have
 * 64-bit seconds, which the system calls that every kernel has do not. */
struct hfi_kernel_time {
    __kernel_long_t seconds;
    __kernel_long_t nanoseconds;
};

/* For a time since boot. One that is more than 68 years off becomes that. */
static inline struct hfi_kernel_time hfi_kernel_time(int64_t ns)
{
    return (struct hfi_kernel_time){(__kernel_long_t)hfi_min(ns / (1000 * HFI_MS), INT32_MAX),
                                    (__kernel_long_t)(ns % (1000 * HFI_MS))};
}

#endif
