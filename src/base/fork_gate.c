#include "base/fork_gate.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"

/* A thread stops waiting at the gate in the end, since it may have a mutex that one of the
 * program's own fork handlers wants. */
enum { LONGEST_FORK_DELAY_MS = 250, LONGEST_WAIT_AT_GATE_MS = 500 };

/* The low half counts the sections under way. The high half is the era: a new one forgets them. */
static _Atomic uint64_t sections;
#define ERA (UINT64_C(1) << 32)

/* One fork() at a time closes the gate, or those of several threads would overlap and keep it
 * closed. They could not run side by side anyway, since each takes the process's mutex. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static hfi_time open_until; /* under that mutex */

static atomic_bool forking; /* the gate is closed */
static atomic_uint waiting; /* threads at the gate */
static _Atomic hfi_time closed_at;
static pthread_key_t exit_key;
static atomic_bool has_exit_key;

static _Thread_local struct {
    unsigned depth;
    uint64_t era; /* in which its section was counted */
    enum { UNWATCHED, WATCHED, EXITING } life;
} own;

static void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = HFI_MS / 10}, NULL);
}

static void count_in(void)
{
    own.era = atomic_fetch_add(&sections, 1) / ERA;
}

static void count_out(void)
{
    uint64_t seen = sections;
    while (seen / ERA == own.era && !atomic_compare_exchange_weak(&sections, &seen, seen - 1)) {
    }
}

static void begin_era(void)
{
    uint64_t seen = sections;
    while (!atomic_compare_exchange_weak(&sections, &seen, (seen / ERA + 1) * ERA)) {
    }
}

/* It counts itself before it looks at the gate, and fork() closes the gate before it looks at the
 * count. So at least one of them sees the other. */
static void pass_gate(void)
{
    count_in();
    if (!forking)
        return;
    int saved = errno;
    hfi_time limit = hfi_after(closed_at, LONGEST_WAIT_AT_GATE_MS);
    waiting++;
    do {
        count_out();
        while (forking && hfi_now() < limit)
            nap();
        count_in();
    } while (forking && hfi_now() < limit);
    waiting--;
    errno = saved;
}

void hfi_hold_forks(void)
{
    if (own.life == UNWATCHED && has_exit_key) {
        int saved = errno;
        own.life = pthread_setspecific(exit_key, &own) == 0 ? WATCHED : UNWATCHED;
        errno = saved;
    }
    if (own.depth++ == 0)
        pass_gate();
}

void hfi_allow_forks(void)
{
    if (--own.depth == 0)
        count_out();
}

unsigned hfi_suspend_section(void)
{
    unsigned suspended = own.depth;
    if (suspended > 0)
        count_out();
    own.depth = 0;
    return suspended;
}

void hfi_resume_section(unsigned suspended)
{
    if (suspended == 0)
        return;
    pass_gate();
    own.depth = suspended;
}

/* OpenSSL locks a mutex in its destructor for a thread that has used it. So the first round of a
 * thread's destructors is a section, which the second ends. The library's threads begin it
 * beforehand, since OpenSSL's destructor comes first if the program used it first. */
void hfi_hold_forks_until_exit(void)
{
    if (own.life == WATCHED)
        hfi_hold_forks();
}

static void thread_exits(void *value)
{
    if (own.life == WATCHED && pthread_setspecific(exit_key, value) == 0)
        hfi_hold_forks();
    else
        hfi_suspend_section();
    own.life = EXITING;
}

int hfi_fork_gate_init(void)
{
    int error = pthread_key_create(&exit_key, thread_exits);
    has_exit_key = error == 0;
    return error;
}

void hfi_fork_gate_close(void)
{
    pthread_mutex_lock(&turn);
    hfi_time limit = hfi_after(hfi_now(), LONGEST_FORK_DELAY_MS);
    /* Those whom the last fork() kept waiting go first, or a run of forks could starve renewals. */
    while ((waiting || hfi_now() < open_until) && hfi_now() < limit)
        nap();
    closed_at = hfi_now();
    forking = true;
    limit = hfi_after(hfi_now(), LONGEST_FORK_DELAY_MS);
    while (sections % ERA > 0 && hfi_now() < limit)
        nap();
    if (hfi_now() >= limit)
        begin_era();
}

void hfi_fork_gate_open_in_parent(void)
{
    /* A request is several sections. So that it need not wait for a fork() before each, a gate that
     * kept a thread waiting stays open for a quarter of the time for which it was closed. */
    hfi_time now = hfi_now();
    open_until = waiting ? now + (now - closed_at) / 4 : 0;
    forking = false;
    pthread_mutex_unlock(&turn);
}

void hfi_fork_gate_open_in_child(void)
{
    forking = false;
    waiting = 0;
    begin_era();
    pthread_mutex_unlock(&turn);
}
