#include "base/call.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/atomic.h"
#include "base/fork_gate.h"
#include "base/process.h"

/* The kernel's timeouts stand still during a suspend, so no single sleep is longer than this. */
#define LONGEST_SLEEP (1000 * HFI_MS)

enum { NAP_MS = 25 };

/* Parkers that share a cancel are spread over its futexes and their bits, so that waking one of
 * thousands disturbs few others. */
enum { WORDS = 64, BITS = 32 };

struct hf_cancel {
    atomic_bool fired;
    atomic_uint firing;     /* calls of hf_cancel_fire() that have yet to return */
    hfi_atomic_uint64 used; /* a bit for each word that a parker has used */
    atomic_uint words[WORDS];
    int fd; /* readable once fired */
    unsigned forks;
};

static _Atomic uint64_t fire_count;

static void futex_wake(struct hfi_wakeup wakeup)
{
    syscall(SYS_futex, wakeup.futex, FUTEX_WAKE_BITSET_PRIVATE, wakeup.threads, NULL, NULL,
            wakeup.bit);
}

hf_status hf_cancel_new(hf_cancel **cancel)
{
    if (!cancel)
        return hfi_fail(HF_INVALID, "hf_cancel_new: the argument is NULL");
    *cancel = NULL;
    hf_status status = hfi_process_init();
    if (status != HF_OK)
        return status;
    hf_cancel *made = calloc(1, sizeof *made);
    if (!made)
        return hfi_no_memory();
    made->forks = hfi_forks();
    made->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (made->fd < 0) {
        status = hfi_fail(HF_NO_MEMORY, "eventfd: %m");
        free(made);
        return status;
    }
    *cancel = made;
    return HF_OK;
}

void hf_cancel_fire(hf_cancel *cancel)
{
    if (!cancel)
        return;
    int saved = errno;
    atomic_fetch_add(&cancel->firing, 1);
    /* A forked child shares the descriptor, and must not end its parent's waits. */
    if (cancel->forks == hfi_forks())
        eventfd_write(cancel->fd, 1);
    atomic_store(&cancel->fired, true);
    atomic_fetch_add(&fire_count, 1);
    uint64_t used = atomic_load(&cancel->used);
    for (unsigned i = 0; i < WORDS; i++) {
        if (used >> i & 1) {
            atomic_fetch_add(&cancel->words[i], 1);
            futex_wake((struct hfi_wakeup){&cancel->words[i], FUTEX_BITSET_MATCH_ANY, INT_MAX});
        }
    }
    atomic_fetch_sub(&cancel->firing, 1);
    errno = saved;
}

void hf_cancel_free(hf_cancel *cancel)
{
    if (!cancel)
        return;
    /* A wait can end, and its caller get here, before the call that ended it has returned. */
    while (cancel->forks == hfi_forks() && atomic_load(&cancel->firing))
        sched_yield();
    close(cancel->fd);
    free(cancel);
}

bool hfi_cancelled(const hf_cancel *cancel)
{
    return cancel && atomic_load(&cancel->fired);
}

uint64_t hfi_cancels_fired(void)
{
    return atomic_load(&fire_count);
}

hf_status hfi_call_check(const struct hfi_call *call)
{
    if (hfi_call_cancelled(call))
        return hfi_fail(HF_CANCELLED, "cancelled");
    return hfi_now() < call->deadline ? HF_OK : hfi_fail(HF_UNAVAILABLE, "timed out");
}

struct hfi_call hfi_call_share(const struct hfi_call *call, size_t parts)
{
    struct hfi_call share = *call;
    hfi_time now = hfi_now();
    if (call->deadline > now)
        share.deadline = now + (call->deadline - now) / (int64_t)parts;
    return share;
}

struct hfi_call hfi_call_slice(const struct hfi_call *call, int64_t ms)
{
    struct hfi_call slice = *call;
    slice.deadline = hfi_min(call->deadline, hfi_after(hfi_now(), ms));
    return slice;
}

static int64_t sleep_length(hfi_time until)
{
    return hfi_min(hfi_max(until - hfi_now(), 0), LONGEST_SLEEP);
}

/* One poll of `fd`, which may be -1, and of the call's cancels. True if `fd` is ready. */
static bool poll_once(int fd, short events, hfi_time until, const struct hfi_call *call)
{
    struct pollfd fds[3] = {{.fd = fd, .events = events}};
    nfds_t count = 1;
    const hf_cancel *cancels[] = {call->cancel, call->shutdown};
    for (size_t i = 0; i < 2; i++)
        if (cancels[i] && cancels[i]->forks == hfi_forks())
            fds[count++] = (struct pollfd){.fd = cancels[i]->fd, .events = POLLIN};
    struct timespec length = hfi_timespec(sleep_length(until));
    unsigned section = hfi_suspend_section();
    bool ready = ppoll(fds, count, &length, NULL) > 0 && fds[0].revents;
    hfi_resume_section(section);
    return ready;
}

hf_status hfi_wait_fd(int fd, short events, const struct hfi_call *call)
{
    hf_status status = HF_OK;
    while (status == HF_OK && !poll_once(fd, events, call->deadline, call))
        status = hfi_call_check(call);
    return status;
}

hf_status hfi_back_off(unsigned attempt, int64_t most_ms, const struct hfi_call *call)
{
    int64_t span = hfi_min(HFI_MS << hfi_min(attempt, 20), most_ms * HFI_MS);
    hfi_time until = hfi_min(hfi_now() + hfi_jitter(span), call->deadline);
    while (hfi_now() < until && !hfi_call_cancelled(call))
        poll_once(-1, 0, until, call);
    return hfi_call_check(call);
}

static unsigned hash_of(const struct hfi_parker *parker)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t mixed = (uintptr_t)parker * odd;
    return (unsigned)((mixed ^ mixed >> 32) * odd >> 32);
}

static atomic_uint *word_of(struct hfi_parker *parker)
{
    return parker->cancel ? &parker->cancel->words[hash_of(parker) % WORDS] : &parker->word;
}

static unsigned bit_of(const struct hfi_parker *parker)
{
    return 1U << (hash_of(parker) / WORDS % BITS);
}

void hfi_park_and_unlock(struct hfi_parker *parker, pthread_mutex_t *mutex, hfi_time until)
{
    atomic_uint *word = word_of(parker);
    if (parker->cancel)
        atomic_fetch_or(&parker->cancel->used, UINT64_C(1) << (word - parker->cancel->words));
    unsigned seen = atomic_load(word);
    bool sleeps = !hfi_cancelled(parker->cancel);
    parker->parked = sleeps;
    pthread_mutex_unlock(mutex);
    if (!sleeps)
        return;
    if (parker->naps)
        until = hfi_min(until, hfi_after(hfi_now(), NAP_MS));
    /* A signal handler may fire the cancel, and a runtime such as ThreadSanitizer holds handlers
     * back until the sleep ends. */
    bool timed = until != HFI_NEVER || parker->cancel;
    struct hfi_kernel_time end;
    if (timed) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        end = hfi_kernel_time(now.tv_sec * (1000 * HFI_MS) + now.tv_nsec + sleep_length(until));
    }
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, seen, timed ? &end : NULL, NULL,
            bit_of(parker));
    parker->parked = false;
}

void hfi_park(struct hfi_parker *parker, pthread_mutex_t *mutex, hfi_time until)
{
    hfi_park_and_unlock(parker, mutex, until);
    pthread_mutex_lock(mutex);
}

struct hfi_wakeup hfi_unpark_begin(struct hfi_parker *parker)
{
    if (!parker->parked)
        return (struct hfi_wakeup){0};
    atomic_fetch_add(word_of(parker), 1);
    /* The kernel may keep all of a process's sleepers in 16 lists, and searches to the end of one
     * unless it knows that there is only one thread to find. */
    return (struct hfi_wakeup){word_of(parker), bit_of(parker), parker->cancel ? INT_MAX : 1};
}

void hfi_unpark_end(struct hfi_wakeup wakeup, struct hfi_wakeups *later)
{
    if (!wakeup.futex)
        return;
    if (later && later->count < sizeof later->list / sizeof *later->list)
        later->list[later->count++] = wakeup;
    else
        futex_wake(wakeup);
}

void hfi_wake_all(const struct hfi_wakeups *wakeups)
{
    for (size_t i = 0; i < wakeups->count; i++)
        futex_wake(wakeups->list[i]);
}

void hfi_unpark(struct hfi_parker *parker)
{
    hfi_unpark_end(hfi_unpark_begin(parker), NULL);
}
