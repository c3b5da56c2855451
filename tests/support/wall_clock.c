/* For LD_PRELOAD: stops the wall clock at $WALL_CLOCK, in seconds since 1970. With $WALL_STEP it
 * jumps that far to and fro, twice a second. libfaketime would do, but it deadlocks with the
 * sanitizers. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *seconds = clock == CLOCK_REALTIME ? getenv("WALL_CLOCK") : NULL;
    if (!seconds)
        return (int)syscall(SYS_clock_gettime, clock, now);
    const char *step = getenv("WALL_STEP");
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, now);
    time_t jump = step && now->tv_nsec >= 500000000 ? strtoll(step, NULL, 10) : 0;
    *now = (struct timespec){.tv_sec = strtoll(seconds, NULL, 10) + jump};
    return 0;
}
