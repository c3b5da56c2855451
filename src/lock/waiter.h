/* A waiter's place in the client, from its start to its result. acquire.c decides what it does in
 * between. All of these need the client's mutex. */
#ifndef HOLDFAST_WAITER_H
#define HOLDFAST_WAITER_H

#include "lock/result.h"

/* Finds the name's entry, and the owner's interest in it. `thread` is NULL unless that is the
 * owner. False if memory ran out. */
bool hfi_waiter_attach(struct hfi_waiter *waiter, const char *name, struct hfi_thread *thread);

/* Moves it to the end of one of its entry's lists, unless it is in that list; NULL for none. */
void hfi_waiter_move(struct hfi_waiter *waiter, struct hfi_waiter **list);

/* Keeps the owner's waiters in order, after this one has made or dropped a claim. */
void hfi_waiter_sort_in_owner(struct hfi_waiter *waiter);

static inline bool hfi_waiter_is_cancelled(const struct hfi_waiter *waiter)
{
    return waiter->cancelled || hfi_cancelled(waiter->options.cancel) ||
           hfi_cancelled(waiter->client->shutdown);
}

/* Whether it waits behind this client's other exclusive waiters. A keyed one must ask the store,
 * where the lock may be its own already. */
static inline bool hfi_waiter_takes_turns(const struct hfi_waiter *waiter)
{
    return waiter->options.mode == HF_EXCLUSIVE && !waiter->claim_id;
}

/* Sets the time of its next step. */
void hfi_waiter_step_at(struct hfi_waiter *waiter, hfi_time when);

/* Has the waiter stepped soon, because something that it depends on has changed. */
void hfi_waiter_nudge(struct hfi_waiter *waiter);

/* Delivers the result of a waiter that has no claim, and frees the waiter if it has no thread. */
void hfi_waiter_finish(struct hfi_waiter *waiter, hf_status status, hfi_time now);

/* Nudges the first waiter in the entry's queue, if that may make a claim. */
void hfi_queue_advance(struct hfi_entry *entry);

/* Stops the entry's waiters from waiting behind this claim. */
void hfi_queue_unblock(struct hfi_own_claim *claim);

#endif
