#include "either_api.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum api { BLOCKING, EVENTS, MIXED };

static _Atomic enum api api;

void use_blocking_api(void)
{
    api = BLOCKING;
}

__attribute__((constructor)) static void choose_api(void)
{
    const char *name = getenv("TEST_API");
    if (!name || strcmp(name, "blocking") == 0)
        return;
    if (strcmp(name, "events") != 0 && strcmp(name, "mixed") != 0)
        abort();
    api = strcmp(name, "events") == 0 ? EVENTS : MIXED;
    pthread_atfork(NULL, NULL, use_blocking_api);
}

/* When mixed, two calls in every five block. The odd period gives alternating locks and unlocks
 * every pairing of the APIs. */
static bool next_call_blocks(void)
{
    static atomic_uint calls;
    return api == BLOCKING || (api == MIXED && (calls++ + 4) % 5 < 2);
}

/* Options of another size are a test of that, and go as they are. */
static const hf_lock_options *with_thread_key(const hf_lock_options *options, hf_lock_options *copy)
{
    static _Atomic uint64_t next_key = UINT64_C(1) << 62;
    static _Thread_local uint64_t key;
    if (api == BLOCKING ||
        (options && (options->size != sizeof *options || options->owner != HF_OWNER_THREAD)))
        return options;
    if (!key)
        key = next_key++;
    *copy = options ? *options : (hf_lock_options)HF_LOCK_OPTIONS_INIT;
    copy->owner = key;
    return copy;
}

hf_status either_lock(hf_client *client, const char *name, int64_t wait_ms,
                      const hf_lock_options *options, hf_hold *hold)
{
    hf_lock_options copy;
    options = with_thread_key(options, &copy);
    if (api != BLOCKING)
        attach_events(client); /* for the unlock, even if this call blocks */
    if (next_call_blocks())
        return (hf_lock)(client, name, wait_ms, options, hold);
    return lock_through_events(client, name, wait_ms, options, hold);
}

hf_status either_lock_all(hf_client *client, const char *const *names, size_t count,
                          int64_t wait_ms, const hf_lock_options *options, hf_hold *holds)
{
    hf_lock_options copy;
    if (api != BLOCKING)
        attach_events(client);
    return (hf_lock_all)(client, names, count, wait_ms, with_thread_key(options, &copy), holds);
}

hf_status blocking_unlock(hf_hold hold)
{
    return (hf_unlock)(hold);
}

hf_status either_unlock(hf_hold hold)
{
    return next_call_blocks() ? blocking_unlock(hold) : unlock_through_events(hold);
}
