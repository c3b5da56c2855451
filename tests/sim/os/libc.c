/* The core's heap, clock, random numbers and futexes. */
#include <errno.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "os/descriptor.h"
#include "os/replace.h"

void *__wrap_malloc(size_t size)
{
    return runs_short() ? NULL : block_new(self->process, size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    void *block = __wrap_malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *__wrap_realloc(void *old, size_t size)
{
    void *block = __wrap_malloc(size);
    if (block && old) {
        memcpy(block, old, block_size(old) < size ? block_size(old) : size);
        block_free(old);
    }
    return block;
}

void *__wrap_reallocarray(void *old, size_t count, size_t size)
{
    return __wrap_realloc(old, count * size);
}

char *__wrap_strdup(const char *text)
{
    char *copy = __wrap_malloc(strlen(text) + 1);
    return copy ? strcpy(copy, text) : NULL;
}

int __wrap_vasprintf(char **text, const char *format, va_list args)
{
    char buffer[4096];
    vsnprintf(buffer, sizeof buffer, format, args);
    *text = __wrap_strdup(buffer);
    return *text ? (int)strlen(*text) : -1;
}

void __wrap_free(void *block)
{
    if (is_block(block))
        block_free(block);
    else
        free(block); /* the C library's own */
}

/* A thread may be paused just before it reads the clock, or just after. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    REQUIRE(clock == CLOCK_BOOTTIME || clock == CLOCK_MONOTONIC, "P1", "the wall clock was read");
    bool before = one_in(2);
    if (before)
        preempt();
    int64_t now = local_time(self->process, run.now);
    *time = (struct timespec){.tv_sec = now / SECOND, .tv_nsec = now % SECOND};
    if (!before)
        preempt();
    return 0;
}

int __wrap_nanosleep(const struct timespec *length, struct timespec *left)
{
    (void)left;
    spend_step();
    sleep_for(nanoseconds(length));
    return 0;
}

ssize_t __wrap_getrandom(void *buffer, size_t size, unsigned flags)
{
    (void)flags;
    for (size_t done = 0; done < size; done += 8)
        memcpy((char *)buffer + done, &(uint64_t){random_bits()},
               size - done < 8 ? size - done : 8);
    return (ssize_t)size;
}

pid_t __wrap_getpid(void)
{
    return 100 + (pid_t)self->process->id;
}

pid_t __wrap_gettid(void)
{
    return (pid_t)((uintptr_t)self >> 4 & 0xffffff);
}

int __wrap_gethostname(char *name, size_t size)
{
    snprintf(name, size, "simulated");
    return 0;
}

static long futex_wait(atomic_uint *word, unsigned seen, const struct timespec *end, unsigned bits)
{
    int64_t until = end ? true_time(self->process, nanoseconds(end)) : NEVER;
    if (*word != seen) {
        errno = EAGAIN;
        return -1;
    }
    self->wait_bits = bits;
    if (!one_in(100)) /* or else a signal ends the wait */
        wait_on(word, until);
    errno = ETIMEDOUT;
    return run.now < until ? 0 : -1;
}

static long futex(va_list args)
{
    atomic_uint *word = va_arg(args, atomic_uint *);
    int operation = va_arg(args, int);
    unsigned value = va_arg(args, unsigned);
    const struct timespec *end = va_arg(args, const struct timespec *);
    (void)va_arg(args, void *);
    unsigned bits = va_arg(args, unsigned);
    preempt();
    if (operation == FUTEX_WAIT_BITSET_PRIVATE)
        return futex_wait(word, value, end, bits);
    REQUIRE(operation == FUTEX_WAKE_BITSET_PRIVATE, "simulator", "no futex operation %d",
            operation);
    wake_some(self->process, word, bits, (int)value);
    preempt();
    return 0;
}

static long set_timer(va_list args)
{
    int fd = va_arg(args, int);
    int flags = va_arg(args, int);
    const struct itimerspec *setting = va_arg(args, const struct itimerspec *);
    REQUIRE(flags == TFD_TIMER_ABSTIME, "simulator", "no relative timers");
    int64_t at = nanoseconds(&setting->it_value);
    preempt();
    descriptor_set(self->process, fd, at ? true_time(self->process, at) : NEVER);
    preempt();
    return 0;
}

long __wrap_syscall(long number, ...)
{
    REQUIRE(number == SYS_futex || number == SYS_timerfd_settime, "simulator", "no system call %ld",
            number);
    va_list args;
    va_start(args, number);
    long result = number == SYS_futex ? futex(args) : set_timer(args);
    va_end(args);
    return result;
}
