/* The record of a name's used periods is text, newest first:
 *
 *     once1
 *     WRITER PERIOD
 *
 * WRITER is 16 random hex digits, of which the first may be HFI_USED_BY_STARTING instead. */
#include "data/once.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "base/text.h"
#include "data/record.h"

#define KIND "once"
#define HEADER "once1\n"

enum { WRITE_ATTEMPTS = 3 };

hf_status hfi_once_init(struct hfi_once *once, hf_client *client, const char *name,
                        const char *period, uint64_t id)
{
    hf_status status = hfi_client_check(client);
    if (status == HF_OK)
        status = hfi_check_name("name", name);
    if (status == HF_OK)
        status = hfi_check_name("period", period);
    if (status != HF_OK)
        return status;
    if (client->origin.is_default)
        return hfi_fail(HF_INVALID, "running once needs a store that the hosts share, and none is "
                                    "configured; set HOLDFAST_STORE or /etc/holdfast/store");
    *once = (struct hfi_once){.client = client, .name = name, .period = period};
    snprintf(once->writer, sizeof once->writer, "%016" PRIx64, id);
    return HF_OK;
}

/* HF_UNSUPPORTED, with no message, if the text is not of this format. */
static hf_status parse(struct hfi_used_periods *used)
{
    char *text = used->record.value;
    if (strlen(text) != used->record.size || strncmp(text, HEADER, strlen(HEADER)) != 0)
        return HF_UNSUPPORTED;
    used->lines = calloc(used->record.size / HFI_WRITER_LENGTH + 1, sizeof *used->lines);
    if (!used->lines)
        return hfi_no_memory();
    for (char *rest = text + strlen(HEADER); *rest;) {
        char *line = strsep(&rest, "\n");
        if (!rest || strlen(line) <= HFI_WRITER_LENGTH)
            return HF_UNSUPPORTED;
        line[HFI_WRITER_LENGTH] = '\0';
        used->lines[used->count++] = (struct hfi_used_period){line, line + HFI_WRITER_LENGTH + 1};
    }
    return HF_OK;
}

hf_status hfi_used_periods_read(hf_client *client, const char *name, struct hfi_used_periods *used,
                                const struct hfi_call *call)
{
    char key[HF_NAME_MAX + 1];
    hfi_record_key(key, KIND, name);
    hf_record record = {0};
    hf_status status = hfi_record_get_within(client, key, 0, &record, call);
    *used = (struct hfi_used_periods){.record = record};
    if (status != HF_OK)
        return status == HF_NOT_FOUND ? HF_OK : status;
    status = parse(used);
    return status == HF_UNSUPPORTED ? hfi_record_is_foreign(key) : status;
}

void hfi_used_periods_free(struct hfi_used_periods *used)
{
    free(used->record.value);
    free(used->lines);
}

const char *hfi_used_periods_writer(const struct hfi_used_periods *used, const char *period)
{
    for (size_t i = 0; i < used->count; i++)
        if (strcmp(used->lines[i].period, period) == 0)
            return used->lines[i].writer;
    return NULL;
}

hf_status hfi_once_already_used(const struct hfi_once *once)
{
    return hfi_fail(HF_CONFLICT, "'%s' has already run for %s", once->name, once->period);
}

static hf_status read_used(const struct hfi_once *once, struct hfi_used_periods *used)
{
    struct hfi_call call = hfi_store_call(once->client->store);
    return hfi_used_periods_read(once->client, once->name, used, &call);
}

hf_status hfi_once_check(const struct hfi_once *once)
{
    struct hfi_used_periods used;
    hf_status status = read_used(once, &used);
    if (status == HF_OK && hfi_used_periods_writer(&used, once->period))
        status = hfi_once_already_used(once);
    hfi_used_periods_free(&used);
    return status;
}

/* Writes back what was read, with the period's line first or not at all. HF_CONFLICT if the record
 * has changed since. */
static hf_status write_used(const struct hfi_once *once, const struct hfi_used_periods *used,
                            bool with_period)
{
    char *text = malloc(used->record.size + sizeof HEADER + sizeof once->writer + HF_NAME_MAX + 1);
    if (!text)
        return hfi_no_memory();
    char *end = stpcpy(text, HEADER);
    size_t count = with_period;
    if (with_period)
        end += sprintf(end, "%s %s\n", once->writer, once->period);
    for (size_t i = 0; i < used->count; i++)
        if (strcmp(used->lines[i].period, once->period) != 0 && count++ < HFI_PERIODS_KEPT)
            end += sprintf(end, "%s %s\n", used->lines[i].writer, used->lines[i].period);
    char key[HF_NAME_MAX + 1];
    hfi_record_key(key, KIND, once->name);
    hf_status status =
        hf_record_put(once->client, key, text, (size_t)(end - text), used->record.version, 0, NULL);
    free(text);
    return status;
}

/* A line of this writer's is written again: only a write shows that a replica has it too. */
hf_status hfi_once_mark(const struct hfi_once *once)
{
    for (int doubts = 0;;) {
        struct hfi_used_periods used;
        hf_status status = read_used(once, &used);
        const char *writer = status == HF_OK ? hfi_used_periods_writer(&used, once->period) : NULL;
        bool by_another = writer && strcmp(writer, once->writer) != 0;
        if (status == HF_OK && !by_another)
            status = write_used(once, &used, true);
        hfi_used_periods_free(&used);

        if (by_another)
            return hfi_once_already_used(once);
        if (status == HF_CONFLICT || (status == HF_IN_DOUBT && ++doubts < WRITE_ATTEMPTS))
            continue;
        if (status != HF_OK && doubts > 0)
            return hfi_fail(HF_IN_DOUBT, "%s; %s may now count as used", hf_last_error(),
                            once->period);
        return status;
    }
}

hf_status hfi_once_unmark(const struct hfi_once *once)
{
    for (int doubts = 0;;) {
        struct hfi_used_periods used;
        hf_status status = read_used(once, &used);
        const char *writer = status == HF_OK ? hfi_used_periods_writer(&used, once->period) : NULL;
        if (writer && strcmp(writer, once->writer) == 0)
            status = write_used(once, &used, false);
        hfi_used_periods_free(&used);
        if (status != HF_CONFLICT && (status != HF_IN_DOUBT || ++doubts == WRITE_ATTEMPTS))
            return status;
    }
}

hf_status hf_once_check(hf_client *client, const char *name, const char *period)
{
    struct hfi_once once;
    hf_status status = hfi_once_init(&once, client, name, period, 0);
    return status == HF_OK ? hfi_once_check(&once) : status;
}

hf_status hf_once_mark(hf_client *client, const char *name, const char *period)
{
    struct hfi_once once;
    hf_status status = hfi_once_init(&once, client, name, period, hfi_random());
    return status == HF_OK ? hfi_once_mark(&once) : status;
}

hf_status hfi_once_let_go(hf_hold *hold, hf_status status)
{
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    hf_unlock(*hold);
    *hold = (hf_hold){0};
    return hfi_fail(status, "%s", message);
}

hf_status hf_lock_once(hf_client *client, const char *name, const char *period, unsigned flags,
                       const hf_lock_options *options, hf_hold *hold)
{
    if (!hold)
        return hfi_fail(HF_INVALID, "hf_lock_once: the place for the hold is NULL");
    *hold = (hf_hold){0};
    if ((flags & ~HF_ONCE_RETRY_FAILED) || (options && options->mode != HF_EXCLUSIVE))
        return hfi_fail(HF_INVALID, "hf_lock_once: unknown flags, or a mode that is not exclusive");
    struct hfi_once once;
    hf_status status = hfi_once_init(&once, client, name, period, hfi_random());
    /* A latecomer that took the lock just to look would turn away the next period's first host. */
    if (status == HF_OK)
        status = hfi_once_check(&once);
    if (status == HF_OK)
        status = hf_lock(client, name, HF_TRY, options, hold);
    if (status != HF_OK)
        return status;

    status = flags & HF_ONCE_RETRY_FAILED ? hfi_once_check(&once) : hfi_once_mark(&once);
    return status == HF_OK ? HF_OK : hfi_once_let_go(hold, status);
}
