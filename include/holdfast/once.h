/* Work that one of many hosts does once in each period, however short it is.
 *
 *     char period[HF_PERIOD_SIZE];
 *     if (hf_period_now(hf, 3600000, period) == HF_OK &&
 *         hf_lock_once(hf, "billing", period, 0, NULL, &hold) == HF_OK) {
 *         bill();
 *         hf_unlock(hold);
 *     }
 *
 * A period is any text that follows the rules for names, such as "2031-07". The last 64 that a name
 * has used are kept in the record "holdfast/once/NAME". Using a period is refused with HF_INVALID
 * on the one-user default store, where every host would do the work. */
#ifndef HOLDFAST_ONCE_H
#define HOLDFAST_ONCE_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_PERIOD_SIZE 64 /* bytes that fit what hf_period_now() writes */

/* Names the current period of that length (up to 366 days) by the store's clock. Periods count from
 * the start of 1970 UTC, and whole weeks from a Monday. The last tenth of a period, 30 s at most,
 * belongs to the next one, since a host's timer may fire early. */
HF_API hf_status hf_period_now(hf_client *client, int64_t length_ms, char period[HF_PERIOD_SIZE]);

#define HF_ONCE_RETRY_FAILED 1u /* leave the period unused, until hf_once_mark() */

/* Tries the exclusive lock `name` and uses up `period`. Only HF_OK means that the work is yours,
 * and needs hf_unlock(). HF_CONFLICT: the period is used. HF_BUSY: another holds the lock.
 * HF_IN_DOUBT: the period may now be used although nobody does the work. */
HF_API hf_status hf_lock_once(hf_client *client, const char *name, const char *period,
                              unsigned flags, const hf_lock_options *options, hf_hold *hold);

/* HF_OK if `period` is unused, and HF_CONFLICT if it is used. */
HF_API hf_status hf_once_check(hf_client *client, const char *name, const char *period);

/* Uses up `period`. Of all callers one gets HF_OK, and the rest HF_CONFLICT. After
 * HF_ONCE_RETRY_FAILED, call it when the work has succeeded and before hf_unlock(). */
HF_API hf_status hf_once_mark(hf_client *client, const char *name, const char *period);

#ifdef __cplusplus
}
#endif

#endif
