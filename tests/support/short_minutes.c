/* For LD_PRELOAD: ends a sem_timedwait() of about a minute after 100 ms. libfaketime would do, but
 * it deadlocks with the sanitizers. */
#include <dlfcn.h>
#include <semaphore.h>
#include <time.h>

__attribute__((visibility("default"))) int sem_timedwait(sem_t *semaphore,
                                                         const struct timespec *until)
{
    __typeof__(sem_timedwait) *real = dlsym(RTLD_NEXT, "sem_timedwait");
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    time_t left = until->tv_sec - soon.tv_sec;
    long nanoseconds = soon.tv_nsec + 100000000;
    soon = (struct timespec){soon.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return real(semaphore, left >= 55 && left <= 60 ? &soon : until);
}
