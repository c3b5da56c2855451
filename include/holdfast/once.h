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

/* Naming periods */

#define HF_PERIOD_SIZE 64                     /* bytes that fit what hf_period_now() writes */
#define HF_PERIOD_MAX_MS INT64_C(31622400000) /* 366 days */

/* Names the current period of that length (up to 366 days) by the store's clock. Periods count from
 * the start of 1970 UTC, and whole weeks from a Monday. The last tenth of a period, 30 s at most,
 * belongs to the next one, since a host's timer may fire early. */
HF_API hf_status hf_period_now(hf_client *client, int64_t length_ms, char period[HF_PERIOD_SIZE]);

#define HF_PERIOD_LOCAL 1u /* count on the calendar of localtime(), which $TZ sets */

/* As hf_period_now(), for a time from hf_store_time(). With HF_PERIOD_LOCAL, all hosts need the
 * same zone. A change of the clocks then makes the period that it falls in longer or shorter,
 * except that the periods which fit in a repeated hour come twice, under different names. */
HF_API hf_status hf_period_at(int64_t unix_ms, int64_t length_ms, unsigned flags,
                              char period[HF_PERIOD_SIZE]);

/* hf_store_time() that rides out an outage for up to wait_ms, as hf_lock() does. `cancel` may be
 * NULL. */
HF_API hf_status hf_store_time_wait(hf_client *client, int64_t wait_ms, hf_cancel *cancel,
                                    int64_t *unix_ms);

/* Looks for a change of the clocks behind a start at unix_ms that found its UTC period used.
 * HF_CONFLICT, with a message for the operator, if this process's UTC offset has changed so that
 * the start before it by the local clock fell in the same period. Otherwise HF_OK. It asks the
 * store only after such a change. */
HF_API hf_status hf_period_check_offset(hf_client *client, const char *name, int64_t unix_ms,
                                        int64_t length_ms);

/* Using periods */

#define HF_ONCE_RETRY_FAILED 1u /* leave the period unused, until hf_once_mark() */

/* Tries the exclusive lock `name` and uses up `period`. Only HF_OK means that the work is yours,
 * and needs hf_unlock(). HF_CONFLICT: the period is used. HF_BUSY: another holds the lock.
 * HF_IN_DOUBT: the period may now be used although nobody does the work. */
HF_API hf_status hf_lock_once(hf_client *client, const char *name, const char *period,
                              unsigned flags, const hf_lock_options *options, hf_hold *hold);

/* hf_lock_once() with HF_ONCE_RETRY_FAILED, for a caller that cannot go on until the work is done.
 * It waits as hf_lock() does, until one of these:
 *
 *     HF_OK          nobody has succeeded, and the work is now yours
 *     HF_CONFLICT    the period has succeeded
 *     HF_NOT_FOUND   a run used it up by starting, and is not known to have succeeded
 *     HF_BUSY        the wait is over
 *
 * A period that was used without hf_run_begin() counts as a success once the lock is free. If an
 * outage costs the lock before the period has been looked up, on_lost runs and the wait goes on. */
HF_API hf_status hf_lock_once_wait(hf_client *client, const char *name, const char *period,
                                   int64_t wait_ms, const hf_lock_options *options, hf_hold *hold);

/* Looks up a period without using it: HF_OK if `period` is unused, and HF_CONFLICT if it is
 * used. */
HF_API hf_status hf_once_check(hf_client *client, const char *name, const char *period);

/* Looks up how a period ended, for a caller that holds the lock already: HF_OK if `period` has
 * succeeded, as hf_lock_once_wait() judges that, and otherwise HF_NOT_FOUND. */
HF_API hf_status hf_once_succeeded(hf_client *client, const char *name, const char *period);

/* Uses up `period`. Of all callers one gets HF_OK, and the rest HF_CONFLICT. After
 * HF_ONCE_RETRY_FAILED, call it when the work has succeeded and before hf_unlock(). */
HF_API hf_status hf_once_mark(hf_client *client, const char *name, const char *period);

/* History
 *
 * Work appears in it if hf_run_begin() and hf_run_end() are left to use up the period:
 *
 *     hf_run run;
 *     if (hf_lock_once(hf, "billing", period, HF_ONCE_RETRY_FAILED, NULL, &hold) == HF_OK) {
 *         if (hf_run_begin(hf, "billing", period, hf_token(hold), 0, &run) == HF_OK)
 *             hf_run_end(&run, bill() ? HF_RUN_SUCCEEDED : HF_RUN_FAILED, 0);
 *         hf_unlock(hold);
 *     }
 *
 * The record "holdfast/history/NAME" keeps the last 64 runs, and the last success however old it
 * is. Its times are the store's. */

typedef enum hf_run_status {
    HF_RUN_SUCCEEDED,
    HF_RUN_FAILED,      /* the code is its exit status */
    HF_RUN_KILLED,      /* the code is the signal */
    HF_RUN_LOST,        /* its lock */
    HF_RUN_MAX_HOLD,    /* it was stopped for taking too long */
    HF_RUN_NOT_STARTED, /* none of the work was done; the code is an exit status, such as 127 */
    /* These are only ever read. */
    HF_RUN_RUNNING,    /* it has not ended, and its hold is live */
    HF_RUN_UNFINISHED, /* its hold is gone, and it never said how it ended */
    HF_RUN_UNKNOWN     /* a used period that has no run in the history */
} hf_run_status;

/* One static word for a run's status, such as "succeeded" or "max-hold". */
HF_API const char *hf_run_status_text(hf_run_status status);

/* There is nothing to free, and its fields are private. It must not outlive its client. */
typedef struct hf_run {
    hf_client *private_client;
    uint64_t private_id;
    int64_t private_token;
    int64_t private_start_ms;
    unsigned private_flags;
    char private_name[HF_NAME_MAX + 1];
    char private_period[HF_NAME_MAX + 1];
} hf_run;

/* Records the start of a run. Call it last before the work, with the token of your exclusive hold
 * of `name`. It adds a run to the history and, unless `flags` has HF_ONCE_RETRY_FAILED, uses up the
 * period. Only HF_OK means that the work is yours; the rest is as for hf_once_mark(). A history
 * that cannot be written is no failure. */
HF_API hf_status hf_run_begin(hf_client *client, const char *name, const char *period,
                              int64_t token, unsigned flags, hf_run *run);

/* Records the end of a run, with a `code` that is 0 if there is none. Call it before hf_unlock().
 * HF_RUN_SUCCEEDED uses up the period and HF_RUN_NOT_STARTED gives it back. The message of a
 * failure says whether that failed, or only the history.
 *
 * If hf_unlock() is then HF_LOST, you may call it again with HF_RUN_LOST. */
HF_API hf_status hf_run_end(hf_run *run, hf_run_status status, int code);

/* It lives until the callback returns, and may gain fields at the end. Another client wrote its
 * strings. They are empty, and the numbers 0, when unknown. */
typedef struct hf_run_info {
    const char *period;
    hf_run_status status;
    int code;
    int64_t start_ms; /* since 1970 UTC */
    int64_t end_ms;
    int64_t token;
    const char *host;
    const char *user;
    int64_t pid;
} hf_run_info;

/* Returns 0 to go on, and anything else to stop. */
typedef int (*hf_run_info_fn)(const hf_run_info *run, void *arg);

/* Calls `visit` for each recent run, newest first. HF_OK even if there are none. */
HF_API hf_status hf_once_history(hf_client *client, const char *name, hf_run_info_fn visit,
                                 void *arg);

/* When the last run that succeeded ended, which is in the future if the store's clock has since
 * been set back. HF_NOT_FOUND if the history has none. */
HF_API hf_status hf_once_last_success(hf_client *client, const char *name, int64_t *unix_ms);

#ifdef __cplusplus
}
#endif

#endif
