#include "base/clock.h"

#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#ifndef SYS_timerfd_settime /* 32-bit musl has renamed it */
#define SYS_timerfd_settime SYS_timerfd_settime32
#endif

hfi_time hfi_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (hfi_time)now.tv_sec * 1000 * HFI_MS + now.tv_nsec;
}

int hfi_timerfd_new(void)
{
    return timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK);
}

void hfi_timerfd_set(int timer, hfi_time when)
{
    /* The kernel restarts a periodic timerfd only when it is read, so the tiny period is free. */
    struct {
        struct hfi_kernel_time period, first;
    } setting = {.period = hfi_kernel_time(1)};
    if (when != HFI_NEVER)
        setting.first = hfi_kernel_time(hfi_max(when, 1));
    /* Not through libc, where libfaketime adds its offset whatever the timer's clock. */
    syscall(SYS_timerfd_settime, timer, TFD_TIMER_ABSTIME, &setting, NULL);
}
