/* Blocking with a deadline and a way out. No wait here is ended by a signal. */
#ifndef HOLDFAST_CALL_H
#define HOLDFAST_CALL_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/error.h"

struct hfi_call {
    hfi_time deadline;
    hf_cancel *cancel;   /* the caller's; may be NULL */
    hf_cancel *shutdown; /* the client's, which ends the call too; may be NULL */
    bool urgent;         /* from a watchdog, which must not wait behind other callers */
};

HFI_API bool hfi_cancelled(const hf_cancel *cancel);

/* How often the process has fired any cancel. It rises after hfi_cancelled() has become true. */
uint64_t hfi_cancels_fired(void);

static inline bool hfi_call_cancelled(const struct hfi_call *call)
{
    return hfi_cancelled(call->cancel) || hfi_cancelled(call->shutdown);
}

/* HF_OK while the call may go on, and then HF_CANCELLED or HF_UNAVAILABLE. */
HFI_API hf_status hfi_call_check(const struct hfi_call *call);

/* An equal part of the time that is left, so that a silent server leaves some for what follows. */
HFI_API struct hfi_call hfi_call_share(const struct hfi_call *call, size_t parts);

/* The same call, ending within `ms` from now. */
HFI_API struct hfi_call hfi_call_slice(const struct hfi_call *call, int64_t ms);

/* Waits for poll() events on a descriptor. Fails as hfi_call_check() does. */
HFI_API hf_status hfi_wait_fd(int fd, short events, const struct hfi_call *call);

/* Sleeps before another attempt: a random time that starts near 1 ms and doubles up to `most_ms`,
 * or less if the call ends first. Returns hfi_call_check(). */
HFI_API hf_status hfi_back_off(unsigned attempt, int64_t most_ms, const struct hfi_call *call);

/* A condition variable for one thread, which a signal handler can interrupt through `cancel`. */
struct hfi_parker {
    hf_cancel *cancel;
    bool naps; /* it wakes often, so that its thread can look at a second cancel */
    atomic_bool parked;
    atomic_uint word;
};

/* A parker that notices the end of the call, however that comes. */
static inline struct hfi_parker hfi_parker_for(const struct hfi_call *call)
{
    return (struct hfi_parker){.cancel = call->cancel ? call->cancel : call->shutdown,
                               .naps = call->cancel && call->shutdown};
}

/* Unlocks the mutex until hfi_unpark(), the cancel or `until`. It may return early. */
HFI_API void hfi_park(struct hfi_parker *parker, pthread_mutex_t *mutex, hfi_time until);

/* Call with the same mutex held. */
HFI_API void hfi_unpark(struct hfi_parker *parker);

/* hfi_park(), except that it returns with the mutex unlocked. */
void hfi_park_and_unlock(struct hfi_parker *parker, pthread_mutex_t *mutex, hfi_time until);

/* The second half of hfi_unpark(): the system call. It needs no mutex, and the parker may be gone.
 */
struct hfi_wakeup {
    const void *futex; /* NULL if the thread is not asleep */
    unsigned bit;
    int threads;
};

/* Wake-ups that are put off until the mutex is unlocked, which their threads may want at once. */
struct hfi_wakeups {
    size_t count;
    struct hfi_wakeup list[256];
};

struct hfi_wakeup hfi_unpark_begin(struct hfi_parker *parker);
/* Adds the wake-up to `later`, or makes it now if that is NULL or full. */
void hfi_unpark_end(struct hfi_wakeup wakeup, struct hfi_wakeups *later);
void hfi_wake_all(const struct hfi_wakeups *wakeups);

#endif
