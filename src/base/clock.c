#include "base/clock.h"

#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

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
    struct itimerspec setting = {.it_interval = {.tv_nsec = 1}};
    if (when != HFI_NEVER)
        setting.it_value = hfi_timespec(hfi_max(when, 1));
    /* Not through libc, where libfaketime adds its offset whatever the timer's clock. */
    syscall(SYS_timerfd_settime, timer, TFD_TIMER_ABSTIME, &setting, NULL);
}
