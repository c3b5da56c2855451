#ifndef HOLDFAST_CLI_CLOCK_H
#define HOLDFAST_CLI_CLOCK_H

#include <stdint.h>
#include <sys/param.h>
#include <time.h>

#define NEVER INT64_MAX

/* The clock that leases run on: it is the same in every process, and counts a suspend. */
static inline int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static inline int64_t now_ms(void)
{
    return now_us() / 1000;
}

static inline int64_t time_in(int64_t ms)
{
    int64_t now = now_ms();
    return ms < NEVER - now ? now + ms : NEVER;
}

/* Too much for a 32-bit time_t becomes the most that it holds. */
static inline struct timespec timespec_of(int64_t ms)
{
    int64_t most = sizeof(time_t) < sizeof ms ? INT32_MAX : INT64_MAX;
    return (struct timespec){.tv_sec = (time_t)MIN(ms / 1000, most),
                             .tv_nsec = (long)(ms % 1000 * 1000000)};
}

/* Sets a timerfd on that clock to expire at `time`. */
void set_timer(int timer, int64_t time);

#endif
