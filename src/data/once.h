/* The record of the periods that a name has used. */
#ifndef HOLDFAST_DATA_ONCE_H
#define HOLDFAST_DATA_ONCE_H

#include <holdfast/once.h>

#include "lock/client.h"

enum { HFI_PERIODS_KEPT = 64, HFI_WRITER_LENGTH = 16 };

/* Replaces a writer's first digit if its run uses up the period by starting. Such a period has
 * succeeded only if the history says so. Released clients take any characters for a writer. */
#define HFI_USED_BY_STARTING 's'

/* One period of one name. */
struct hfi_once {
    hf_client *client;
    const char *name;
    const char *period;
    /* Signs the period's line, so that a writer whose reply was lost knows its own. A run in the
     * history signs with its id. */
    char writer[HFI_WRITER_LENGTH + 1];
};

struct hfi_used_period {
    const char *writer;
    const char *period;
};

struct hfi_used_periods {
    hf_record record; /* its value holds the strings */
    size_t count;
    struct hfi_used_period *lines; /* newest first */
};

/* Checks the arguments. `id` becomes the writer. */
hf_status hfi_once_init(struct hfi_once *once, hf_client *client, const char *name,
                        const char *period, uint64_t id);

/* An absent record has no lines. Free `used` whatever the result. */
hf_status hfi_used_periods_read(hf_client *client, const char *name, struct hfi_used_periods *used,
                                const struct hfi_call *call);
void hfi_used_periods_free(struct hfi_used_periods *used);

/* Who used the period, or NULL. */
const char *hfi_used_periods_writer(const struct hfi_used_periods *used, const char *period);

/* Sets the message, and returns HF_CONFLICT. */
hf_status hfi_once_already_used(const struct hfi_once *once);

/* As hf_once_check() and hf_once_mark(). */
hf_status hfi_once_check(const struct hfi_once *once);
hf_status hfi_once_mark(const struct hfi_once *once);

/* Makes the period unused, if it was this writer that used it. */
hf_status hfi_once_unmark(const struct hfi_once *once);

/* Unlocks and zeroes a hold that turned out to have no work to do. Returns `status`, with the
 * thread's message unchanged. */
hf_status hfi_once_let_go(hf_hold *hold, hf_status status);

#endif
