#include "lock/errand.h"

#include <stdlib.h>

bool hfi_errand_start(hf_client *client, const char *queue, struct hfi_errand *errand)
{
    struct hfi_entry *entry =
        hfi_first_lane(client, true) ? hfi_entry_get(client, queue, true) : NULL;
    if (!entry)
        return false;
    /* A queue's lane changes as the client learns where it is, and the new one would overtake. */
    struct hfi_lane *lane =
        entry->last_errand ? entry->last_errand->lane : hfi_lane_of(client, entry);
    entry->last_errand = errand;
    errand->entry = entry;
    errand->lane = lane;
    errand->started = hfi_now();
    DL_APPEND(lane->errands, errand);
    if (hfi_lane_has_errand(lane))
        hfi_call_worker(client);
    return true;
}

/* Ends the oldest. */
static void end(struct hfi_lane *lane, hf_status status, const char *message)
{
    struct hfi_errand *errand = lane->errands;
    DL_DELETE(lane->errands, errand);
    if (errand->entry->last_errand == errand)
        errand->entry->last_errand = NULL;
    hfi_entry_put(lane->client, errand->entry);
    if (status != HF_OK)
        hfi_result_say(&errand->notice->result, "%s", message);
    hfi_result_deliver(lane->client, &errand->notice->result, status);
    free(errand);
}

void hfi_errand_run(struct hfi_lane *lane)
{
    hf_client *client = lane->client;
    struct hfi_errand *errand = lane->errands;
    pthread_mutex_unlock(&client->mutex);
    hf_status status = errand->run(client, errand);
    pthread_mutex_lock(&client->mutex);
    end(lane, status, hf_last_error());
    if (status != HF_UNAVAILABLE && status != HF_IN_DOUBT)
        return;
    /* Otherwise a silent store would cost each of a crowd its own timeout=, one after another. */
    hfi_set_error("%s: timed out behind a request that failed", client->url->shown);
    hfi_time now = hfi_now();
    while (lane->errands && now >= hfi_after(lane->errands->started, client->store->timeout_ms))
        end(lane, HF_UNAVAILABLE, hf_last_error());
}

void hfi_errands_cancel(struct hfi_lane *lane)
{
    while (lane->errands)
        end(lane, HF_CANCELLED, "the client has been closed");
}
