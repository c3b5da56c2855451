/* Latches: wait until all N are ready.
 *
 *     hf_latch_set(hf, "rollout/v42", 3, 0, NULL);           on any host, or on all of them
 *     hf_latch_arrive(hf, "rollout/v42", host_name, NULL);   on each, once it is ready
 *     hf_latch_wait(hf, "rollout/v42", 60000, NULL, NULL);
 *
 * Only hf_latch_arrive() counts: a process that dies has not arrived, and one that has arrived may
 * then exit. Names and ids follow the rules for lock names, but are unrelated to them. A latch is
 * the record "holdfast/latch/NAME", and stays until that is deleted. */
#ifndef HOLDFAST_LATCH_H
#define HOLDFAST_LATCH_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_LATCH_MAX 2000 /* arrivals that a latch may wait for */

/* What a call last saw or left; zeroed if no latch was set. It is open when the two are equal. Each
 * call allows NULL in its place. */
typedef struct hf_latch {
    int64_t count;
    int64_t arrived;
} hf_latch;

#define HF_LATCH_AFRESH 1u /* forget the arrivals at a latch that is still closed */

/* Closes the latch until `count` have arrived. `flags` is 0 or HF_LATCH_AFRESH. One that is closed
 * already keeps its arrivals, so every host may call this before it arrives; if its count differs,
 * that is HF_CONFLICT. */
HF_API hf_status hf_latch_set(hf_client *client, const char *name, int64_t count, unsigned flags,
                              hf_latch *latch);

/* Counts `id`, unless it has been counted or the latch is open. With NULL, each call counts.
 * HF_NOT_FOUND if the latch has not been set. After HF_IN_DOUBT, repeat it with the same id. */
HF_API hf_status hf_latch_arrive(hf_client *client, const char *name, const char *id,
                                 hf_latch *latch);

/* Waits for the latch to be set and to open, looking several times a second, or less often if its
 * count is over 250 or a SQL server is short of connections. A wait that has seen it closed also
 * ends if it opens and is set again between two looks. HF_BUSY if wait_ms runs out first. A store
 * that fails is treated as by hf_lock(). `cancel` may be NULL. */
HF_API hf_status hf_latch_wait(hf_client *client, const char *name, int64_t wait_ms,
                               hf_cancel *cancel, hf_latch *latch);

#ifdef __cplusplus
}
#endif

#endif
