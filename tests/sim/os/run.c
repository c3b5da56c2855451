#include "os/run.h"

#include <stdarg.h>
#include <stdio.h>

struct run run;

void run_begin(uint64_t seed, bool tracing)
{
    run = (struct run){.random = seed, .now = 10 * SECOND, .tracing = tracing, .actor = ""};
    run.random = random_bits(); /* or neighbouring seeds could share a sequence */
}

void fail(const char *promise, const char *format, ...)
{
    int length = snprintf(run.failure, sizeof run.failure, "%s: ", promise);
    va_list args;
    va_start(args, format);
    vsnprintf(run.failure + length, sizeof run.failure - (size_t)length, format, args);
    va_end(args);
    TRACE("FAILED %s", run.failure);
    longjmp(run.on_failure, 1);
}

void trace(const char *format, ...)
{
    printf("%11.6f %-14s ", seconds(run.now), run.actor);
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}

int64_t spread(int64_t low, int64_t high)
{
    unsigned doublings = (unsigned)(63 - __builtin_clzll((uint64_t)(high / low)));
    low <<= below(doublings + 1);
    return between(low, least(2 * low, high));
}
