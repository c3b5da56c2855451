#include "clock.h"

#include <linux/types.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#ifndef SYS_timerfd_settime /* 32-bit musl has renamed it */
#define SYS_timerfd_settime SYS_timerfd_settime32
#endif

/* Not through libc, where libfaketime adds its offset whatever the timer's clock. */
void set_timer(int timer, int64_t time)
{
    /* The kernel's itimerspec, which on a 32-bit system may be narrower than the C library's. */
    struct {
        __kernel_long_t period[2], seconds, nanoseconds;
    } setting = {.seconds = (__kernel_long_t)MIN(time / 1000, INT32_MAX),
                 .nanoseconds = (__kernel_long_t)(time % 1000 * 1000000)};
    syscall(SYS_timerfd_settime, timer, TFD_TIMER_ABSTIME, &setting, NULL);
}
