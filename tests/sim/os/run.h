/* What every part of one run shares: its random numbers, its time, its trace and its counts. */
#ifndef SIM_RUN_H
#define SIM_RUN_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define OWNER(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WITH_ASAN
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define WITH_ASAN
#endif

#define COUNTS(X)                                                                                  \
    X(SEEDS, "seeds")                                                                              \
    X(FAILURES, "failed seeds")                                                                    \
    X(VIRTUAL_MS, "virtual milliseconds")                                                          \
    X(SWITCHES, "thread switches")                                                                 \
    X(CLIENTS, "clients")                                                                          \
    X(GRANTS, "grants")                                                                            \
    X(EVENT_GRANTS, "grants as events")                                                            \
    X(SHARED_GRANTS, "shared grants")                                                              \
    X(COHORT_GRANTS, "grants passed within a cohort")                                              \
    X(MESSAGE_GRANTS, "grants by wake-up alone")                                                   \
    X(REENTRIES, "re-entries")                                                                     \
    X(DOWNGRADES, "downgrades")                                                                    \
    X(DOWNGRADES_REFUSED, "downgrades refused")                                                    \
    X(LABELS, "changes of label")                                                                  \
    X(BUSY, "locks busy")                                                                          \
    X(UNAVAILABLE, "locks unavailable")                                                            \
    X(CANCELLED, "locks cancelled")                                                                \
    X(REFUSED, "locks refused")                                                                    \
    X(LATE_CANCELS, "cancels that lost to a grant")                                                \
    X(EXPIRED_UNREAD, "grants lost before they were read")                                         \
    X(TRIES_AFTER_UNLOCK, "tries just after hf_unlock_start")                                      \
    X(LOSSES, "losses")                                                                            \
    X(LOSS_EVENTS, "losses as events")                                                             \
    X(LOSS_CALLBACKS, "losses as callbacks")                                                       \
    X(DEADLINE_CHECKS, "descriptors checked at an expiry")                                         \
    X(MESSAGES, "requests to the store")                                                           \
    X(BATCHES, "batches")                                                                          \
    X(KEEP_WAITING, "calls of keep_waiting")                                                       \
    X(RENEWALS, "renewals")                                                                        \
    X(STRAY_CLAIMS, "claims that arrived after their release")                                     \
    X(SHUTDOWNS, "shutdowns")                                                                      \
    X(DROPPED_REQUESTS, "locks pending at hf_events_free")                                         \
    X(HOLDS_AT_CLOSE, "holds left to hf_close")                                                    \
    X(CLOSES_IN_CALLBACKS, "closes from on_lost")                                                  \
    X(THREAD_EXITS, "holds of exited threads")                                                     \
    X(FAULTS, "faults")                                                                            \
    X(LOST_REQUESTS, "lost requests")                                                              \
    X(LOST_REPLIES, "lost replies")                                                                \
    X(LATE_MESSAGES, "late requests and replies")                                                  \
    X(REPEATED_REQUESTS, "repeated requests")                                                      \
    X(DROPPED_CONNECTIONS, "dropped connections")                                                  \
    X(BAD_WAKES, "lost, late and repeated wake-ups")                                               \
    X(OUTAGES, "outages")                                                                          \
    X(SILENT_SHARDS, "silent shards")                                                              \
    X(EMPTY_RESTARTS, "empty restarts")                                                            \
    X(PAUSES, "pauses")                                                                            \
    X(SHORTAGES, "failures to allocate, or to start a thread")                                     \
    X(CRASHES, "crashes")                                                                          \
    X(BREAKS, "breaks")

#define COUNT_NAME(name, text) COUNT_##name,
enum count { COUNTS(COUNT_NAME) COUNT_KINDS };
#undef COUNT_NAME

struct run {
    uint64_t random;
    uint64_t digest; /* of all that has happened, to compare two runs */
    int64_t now;     /* the true time, which is also the store's, in nanoseconds */
    bool tracing;
    const char *actor; /* who is running, for the trace */
    uint64_t counts[COUNT_KINDS];
    char failure[512];
    jmp_buf on_failure;
};

extern struct run run;

void run_begin(uint64_t seed, bool tracing);

/* Ends the run, by a jump to run.on_failure. */
_Noreturn void fail(const char *promise, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__VA_ARGS__))

void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define TRACE(...) (run.tracing ? trace(__VA_ARGS__) : (void)0)

static inline void count(enum count kind)
{
    run.counts[kind]++;
}

static inline void count_fault(enum count kind)
{
    count(kind);
    count(COUNT_FAULTS);
}

static inline void digest(uint64_t value)
{
    run.digest = ((run.digest << 7 | run.digest >> 57) ^ value) * UINT64_C(0x100000001b3);
}

/* The time, made distinct from every other that this has returned. */
static inline int64_t stamp(void)
{
    return ++run.now;
}

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t most(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline double seconds(int64_t ns)
{
    return (double)ns / (double)SECOND;
}

/* SplitMix64. */
static inline uint64_t random_bits(void)
{
    uint64_t bits = run.random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline unsigned below(unsigned limit)
{
    return (unsigned)((random_bits() >> 32) * limit >> 32);
}

/* Never, for 0. */
static inline bool one_in(unsigned times)
{
    return times && below(times) == 0;
}

static inline int64_t between(int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

/* As between(), but each doubling of the positive `low` is about as likely as the next. */
int64_t spread(int64_t low, int64_t high);

#define PICK(...) ((const int[]){__VA_ARGS__}[below(LENGTH(((const int[]){__VA_ARGS__})))])

#endif
