/* Queues and deques.
 *
 * A blocking pop is two steps: a wait that takes nothing, and then a pop that does not wait. So a
 * timeout, a cancel or an outage in the wait cannot lose an element, and a pop once sent is always
 * heard out. */
#include "data/collection.h"
#include "lock/outage.h"

/* No single wait on the store is longer, so that a dead connection is noticed. */
enum { AWAIT_MS = 5000, LONGEST_PAUSE_MS = 250, PASS_TURN_MS = 250 };

static hf_status check_end(hf_end end)
{
    if (end != HF_FRONT && end != HF_BACK)
        return hfi_fail(HF_INVALID, "the end is neither HF_FRONT nor HF_BACK");
    return HF_OK;
}

hf_status hf_queue_push(hf_client *client, const char *name, hf_end end, const void *data,
                        size_t size)
{
    if (check_end(end) != HF_OK)
        return HF_INVALID;
    return hfi_collection_run(
        client,
        HFI_REQUEST(end == HF_FRONT ? HFI_LIST_PUSH_FRONT : HFI_LIST_PUSH_BACK, name,
                    .value = {data, size}),
        NULL);
}

/* The limits of one request within a wait, given `ms` on top of timeout=. */
static struct hfi_call request_within(const hf_client *client, const struct hfi_call *wait,
                                      int64_t ms)
{
    struct hfi_call call = *wait;
    call.deadline = hfi_after(wait->deadline, HFI_GRACE_MS);
    return hfi_call_slice(&call, ms + client->store->timeout_ms);
}

/* How long one wait on the store may last, if it is to be over by `end`. */
static int64_t await_ms(hfi_time end)
{
    return hfi_max(hfi_min((end - hfi_now()) / HFI_MS + 1, AWAIT_MS), 1);
}

/* HF_OK means that a pop is worth trying, and HF_NOT_FOUND that the queue was empty to the end. */
static hf_status await_element(hf_client *client, const char *name, bool failing,
                               hfi_time *turn_end, const struct hfi_call *wait)
{
    const struct hfi_collection_ops *ops = client->store->ops->collections;
    hfi_time end = wait->deadline;
    if (ops->await_turn && !failing) {
        if (hfi_now() >= *turn_end) {
            int64_t ms = await_ms(end);
            struct hfi_call call = request_within(client, wait, ms);
            hf_status status = ops->await_turn(client->store, name, ms, turn_end, &call);
            if (status != HF_OK || hfi_now() >= *turn_end)
                return hfi_client_finish(client, status);
        }
        end = hfi_min(end, *turn_end);
    }
    /* A store that is still silent then shows it within a timeout=. */
    int64_t ms = failing ? 1 : await_ms(end);
    struct hfi_call call = request_within(client, wait, ms);
    hf_status status = ops->await(client->store, name, ms, &call);
    if (status == HF_NOT_FOUND && hfi_now() < wait->deadline)
        return HF_OK;
    return hfi_client_finish(client, status);
}

/* No cancel or shutdown stops it, since the other pops would then be late. So it is brief. */
static void pass_turn(hf_client *client, const char *name, hfi_time turn_end,
                      const struct hfi_call *wait)
{
    char message[HFI_MESSAGE_SIZE];
    hfi_save_error(message);
    struct hfi_call call = {.deadline = hfi_min(hfi_after(hfi_now(), PASS_TURN_MS),
                                                hfi_after(wait->deadline, HFI_GRACE_MS))};
    client->store->ops->collections->pass_turn(client->store, name, turn_end, &call);
    hfi_set_error("%s", message);
}

static hf_status pop_within(hf_client *client, struct hfi_collection_request pop, int64_t wait_ms,
                            hf_element *element, hfi_time *turn_end, const struct hfi_call *wait)
{
    const char *name = pop.name;
    unsigned failures = 0;
    hfi_time failing_since = 0;
    for (bool try_now = true; !hfi_call_cancelled(wait);) {
        struct hfi_call call = request_within(client, wait, 0);
        if (wait_ms <= 0)
            call.deadline = hfi_store_call(client->store).deadline;
        hf_status status = try_now ? hfi_collection_fetch_within(client, pop, element, &call)
                                   : await_element(client, name, failures > 0, turn_end, wait);
        if (try_now && status == HF_OK)
            return HF_OK;
        if (status == HF_CANCELLED)
            break;
        bool outage = hfi_is_outage(client, status);
        if (wait_ms <= 0 || (status != HF_OK && status != HF_NOT_FOUND && !outage))
            return status;
        if (hfi_now() >= wait->deadline && outage)
            return status;
        /* A wait that may have ended on an element is followed by its pop, even if it is late. */
        if (hfi_now() >= wait->deadline && status == HF_NOT_FOUND)
            return hfi_fail(HF_BUSY, "the queue '%s' is still empty", name);
        if (status != HF_OK) /* that there is an element does not show that a pop works */
            hfi_outage_note(client, &failing_since, status);
        failures = outage ? failures + 1 : 0;
        if (outage)
            hfi_back_off(failures + 3, LONGEST_PAUSE_MS, wait);
        try_now = status == HF_OK;
    }
    return hfi_fail(HF_CANCELLED, "the wait on the queue '%s' was cancelled", name);
}

hf_status hf_queue_pop(hf_client *client, const char *name, hf_end end, int64_t wait_ms,
                       hf_cancel *cancel, hf_element *element)
{
    if (!element)
        return hfi_fail(HF_INVALID, "hf_queue_pop: the place for the element is NULL");
    *element = (hf_element){0};
    hf_status status = hfi_collection_check(client, name);
    if (status == HF_OK)
        status = check_end(end);
    if (status != HF_OK)
        return status;

    struct hfi_collection_request pop = {end == HF_FRONT ? HFI_LIST_POP_FRONT : HFI_LIST_POP_BACK,
                                         .name = name};
    struct hfi_call wait = {.deadline = hfi_after(hfi_now(), wait_ms),
                            .cancel = cancel,
                            .shutdown = client->store->shutdown};
    hfi_time turn_end = 0;
    status = pop_within(client, pop, wait_ms, element, &turn_end, &wait);
    if (turn_end != 0)
        pass_turn(client, name, turn_end, &wait);
    return status;
}

hf_status hf_queue_peek(hf_client *client, const char *name, hf_end end, hf_element *element)
{
    if (element)
        *element = (hf_element){0};
    if (check_end(end) != HF_OK)
        return HF_INVALID;
    hf_status status = hf_list_get(client, name, end == HF_FRONT ? 0 : -1, element);
    return status == HF_NOT_FOUND ? hfi_fail(status, "the queue '%s' is empty", name) : status;
}

hf_status hf_queue_length(hf_client *client, const char *name, int64_t *length)
{
    return hf_list_length(client, name, length);
}
