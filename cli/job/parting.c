#include "job/parting.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "client.h"
#include "report.h"
#include "text.h"

int parting_secure(const struct launch *launch, hf_client *client, hf_hold hold)
{
    if (!launch->keep_ms)
        return 0;
    char handle[HF_HANDLE_SIZE];
    hf_status status = hf_handle_of(hold, handle);
    return report(status == HF_OK ? hf_handle_renew(client, handle, launch->keep_ms) : status);
}

/* The lock is kept without these two, though for a lease if that is longer, and with no reason. */
static void mark_as_failed(const struct launch *launch, hf_client *client, const char *handle,
                           const char *failure)
{
    char label[HF_NAME_MAX + 1];
    if (snprintf(label, sizeof label, "failed (%s): %s", failure, launch->label) > HF_NAME_MAX)
        make_printable(label, INT_MAX); /* a character may have been cut in two */
    if (hf_handle_set_label(client, handle, label) != HF_OK ||
        hf_handle_set_lease(client, handle, launch->keep_ms) != HF_OK)
        say(NORMAL, "cannot mark the lock as failed: %s", hf_last_error());
}

/* `renewed` is the result of renewing the hold for the time that it is kept. */
static void keep(const struct launch *launch, hf_client *client, const char *handle,
                 const char *failure, hf_status renewed)
{
    if (renewed == HF_LOST) { /* whoever broke it wants it gone */
        hf_handle_release(client, handle);
        return;
    }
    if (renewed == HF_OK)
        mark_as_failed(launch, client, handle, failure);
    char name[HF_NAME_MAX + 1] = "";
    hf_handle_parse(handle, name, NULL);
    say(QUIET, "the job failed (%s), so '%s' %s %s; to free it: holdfast release %s", failure, name,
        renewed == HF_OK ? "stays locked for" : "may stay locked for about",
        duration(launch->keep_ms).text, handle);
}

/* Whether it was the store, and never the clock, that ended the run's hold. */
static bool was_taken_away(hf_client *client)
{
    hf_client_info info = client_info(client);
    return info.losses == info.losses_by_cause[HF_LOSS_BROKEN] + info.losses_by_cause[HF_LOSS_GONE];
}

/* hf_detach() does not wait to learn who broke a hold, but a call on its handle does. A release
 * reads the note only afterwards, so the next holder does not wait for that. */
static void part_with_broken(hf_client *client, const char *handle, bool releases, char *message,
                             size_t size)
{
    char name[HF_NAME_MAX + 1] = "";
    hf_handle_parse(handle, name, NULL);
    hf_status status =
        releases ? hf_handle_release(client, handle) : hf_handle_check(client, handle);
    const char *by = status == HF_LOST ? strstr(hf_last_error(), ": it was broken by ") : NULL;
    if (by)
        snprintf(message, size, "lost the lock '%s'%s", name, by);
}

hf_status part_with_hold(const struct launch *launch, hf_client *client, hf_hold hold,
                         const char *failure, char *message, size_t size)
{
    bool keeps = launch->keep_ms && failure;
    char handle[HF_HANDLE_SIZE];
    hf_status status = keeps || launch->leaves_held ? hf_detach(hold, handle) : hf_unlock(hold);
    snprintf(message, size, "%s", hf_last_error());
    if (status == HF_LOST && (keeps || launch->leaves_held) && was_taken_away(client)) {
        part_with_broken(client, handle, keeps, message, size);
        return status;
    }
    if (!keeps)
        return status;
    /* A hold that ran out here is still on the store, which was asked for the longer time. */
    keep(launch, client, handle, failure,
         status == HF_LOST ? hf_handle_renew(client, handle, launch->keep_ms) : status);
    return status == HF_LOST ? HF_LOST : HF_OK;
}

void part_with_handle(const struct launch *launch, const char *store, const char *handle)
{
    hf_client *client;
    if (launch->leaves_held || hf_open(store, &client) != HF_OK)
        return;
    if (launch->keep_ms)
        keep(launch, client, handle, "holdfast was killed",
             hf_handle_renew(client, handle, launch->keep_ms));
    else
        hf_handle_release(client, handle);
    hf_close(client);
}
