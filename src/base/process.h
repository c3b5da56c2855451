/* Being a guest in someone else's process: its forks, its signals and its threads. */
#ifndef HOLDFAST_PROCESS_H
#define HOLDFAST_PROCESS_H

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

/* Call before the rest. Later calls cost nothing. */
hf_status hfi_process_init(void);

/* A number that differs between a process and its forked child. Unlike getpid(), it makes no system
 * call. Async-signal-safe. */
HFI_API unsigned hfi_forks(void);

/* A mutex for brief work on process-wide state, which fork() never leaves locked. */
HFI_API void hfi_process_lock(void);
HFI_API void hfi_process_unlock(void);

/* Has each forked child call `run`, which must be async-signal-safe. Call it with that mutex, once
 * for a handler. Unlike pthread_atfork(), it is in time for a fork() that is already waiting. */
struct hfi_child_handler {
    void (*run)(void);
    struct hfi_child_handler *next;
};
HFI_API void hfi_add_child_handler(struct hfi_child_handler *handler);

/* Starts a thread that blocks all signals. */
HFI_API hf_status hfi_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                   void *arg);

HFI_API uint64_t hfi_random(void);

/* From half of `span` to all of it, at random, so that those who pause together drift apart. */
static inline int64_t hfi_jitter(int64_t span)
{
    return span / 2 + (int64_t)(hfi_random() % (uint64_t)(span / 2 + 1));
}

/* A thread's identity. Unlike a pthread_t, it is not reused while anything refers to it. */
struct hfi_thread;

/* The calling thread's, or NULL if memory ran out. The thread itself holds one reference. */
struct hfi_thread *hfi_thread_self(void);
void hfi_thread_ref(struct hfi_thread *thread);
void hfi_thread_unref(struct hfi_thread *thread);
bool hfi_thread_exited(const struct hfi_thread *thread);
long hfi_thread_id(const struct hfi_thread *thread);

#endif
