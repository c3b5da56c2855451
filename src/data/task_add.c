/* Adding tasks, in a way that is safe to repeat: see struct hfi_task_add. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/process.h"
#include "data/task.h"
#include "lock/errand.h"
#include "lock/events.h"

/* How long after an add has ended one of its requests may still be on its way to the store. */
enum { STRAGGLER_MS = 600000 };

enum { LONGEST_PAUSE_MS = 250 };

/* One add, with its arguments checked. */
struct addition {
    struct hfi_task_add add;
    char id[HF_TASK_ID_SIZE];
};

/* A thread that is adding. The store remembers one add for each slot, so the slots are reused. */
struct hfi_sender {
    unsigned slot;
    struct hfi_sender *next; /* has a higher slot */
    char name[HFI_CLIENT_ID_LENGTH + 9];
};

static hf_status prepare(struct addition *addition, const hf_client *client, const char *queue,
                         const void *data, size_t size, const hf_task_add_options *theirs)
{
    hf_task_add_options options = HF_TASK_ADD_OPTIONS_INIT;
    hf_status status = hfi_task_check_queue(client, queue);
    if (status == HF_OK)
        status =
            hfi_copy_options(&options, theirs, HFI_SIZE_THROUGH(hf_task_add_options, delay_ms));
    if (status == HF_OK && options.id)
        status = hfi_check_name("task's id", options.id);
    if (status == HF_OK)
        status = hfi_task_check_delay("delay", options.delay_ms);
    if (status == HF_OK)
        status = hfi_check_value("value", data, size);
    if (status != HF_OK)
        return status;

    if (options.id)
        snprintf(addition->id, sizeof addition->id, "%s", options.id);
    else
        snprintf(addition->id, sizeof addition->id, "%016" PRIx64, hfi_random());
    addition->add = (struct hfi_task_add){.queue = queue,
                                          .id = addition->id,
                                          .data = data ? data : "",
                                          .size = size,
                                          .delay_ms = options.delay_ms};
    return HF_OK;
}

/* The caller's buffer may be the one that options->id points to, so it is written only after
 * prepare(). */
static void give_id(char *id, const struct addition *addition, hf_status prepared)
{
    if (id)
        snprintf(id, HF_TASK_ID_SIZE, "%s", prepared == HF_OK ? addition->id : "");
}

static void take_slot(hf_client *client, struct hfi_sender *sender, struct hfi_task_add *add)
{
    pthread_mutex_lock(&client->mutex);
    struct hfi_sender **place = &client->senders;
    for (sender->slot = 0; *place && (*place)->slot == sender->slot; sender->slot++)
        place = &(*place)->next;
    sender->next = *place;
    *place = sender;
    add->sequence = ++client->adds_begun;
    pthread_mutex_unlock(&client->mutex);

    snprintf(sender->name, sizeof sender->name, "%s%x", client->id, sender->slot);
    add->sender = sender->name;
    add->remember_ms = 2 * client->store->timeout_ms + STRAGGLER_MS;
}

static void free_slot(hf_client *client, struct hfi_sender *sender)
{
    pthread_mutex_lock(&client->mutex);
    LL_DELETE(client->senders, sender);
    pthread_mutex_unlock(&client->mutex);
}

/* Repeats an add that may have applied, until the store says whether it has. The time counts from
 * the first request, since the store remembers that for only so long. */
static hf_status settle_doubt(struct hfi_store *store, const struct hfi_task_add *add,
                              struct hfi_call call)
{
    call.deadline =
        hfi_min(hfi_after(call.deadline, store->timeout_ms), hfi_store_call(store).deadline);
    for (unsigned attempt = 0; hfi_now() < call.deadline && !hfi_call_cancelled(&call); attempt++) {
        hf_status status = store->ops->tasks->add(store, add, &call);
        if (status == HF_OK || status == HF_CONFLICT)
            return status;
        if (status != HF_UNAVAILABLE && status != HF_IN_DOUBT)
            break;
        char message[HFI_MESSAGE_SIZE];
        hfi_save_error(message);
        hfi_back_off(attempt + 3, LONGEST_PAUSE_MS, &call);
        hfi_set_error("%s", message);
    }
    return HF_IN_DOUBT;
}

static hf_status finish(hf_client *client, const struct hfi_task_add *add, hf_status status)
{
    if (status == HF_CONFLICT)
        hfi_set_error("the queue '%s' already has the task '%s'", add->queue, add->id);
    else if (status == HF_IN_DOUBT)
        hfi_set_error("%s; the task '%s' may have been added", hf_last_error(), add->id);
    return hfi_client_finish(client, status);
}

static hf_status send_add(hf_client *client, struct hfi_task_add add)
{
    struct hfi_sender sender;
    take_slot(client, &sender, &add);
    struct hfi_call call = hfi_store_call(client->store);
    hf_status status = HFI_ASK_STORE(client, &call, tasks->add, &add);
    if (status == HF_IN_DOUBT)
        status = settle_doubt(client->store, &add, call);
    free_slot(client, &sender);
    return finish(client, &add, status);
}

hf_status hf_task_add(hf_client *client, const char *queue, const void *data, size_t size,
                      const hf_task_add_options *options, char id[HF_TASK_ID_SIZE])
{
    struct addition addition;
    hf_status status = prepare(&addition, client, queue, data, size, options);
    give_id(id, &addition, status);
    return status == HF_OK ? send_add(client, addition.add) : status;
}

hf_status hf_task_add_in(hf_client *client, hf_connection connection, const char *queue,
                         const void *data, size_t size, const hf_task_add_options *options,
                         char id[HF_TASK_ID_SIZE])
{
    struct addition addition;
    hf_status status = prepare(&addition, client, queue, data, size, options);
    give_id(id, &addition, status);
    if (status != HF_OK)
        return status;
    struct hfi_store *store = client->store;
    if (!store->ops->tasks->add_in)
        return hfi_fail(HF_UNSUPPORTED, "%s: only a SQL store can add a task in your transaction",
                        client->url->shown);
    struct hfi_call call = hfi_store_call(store);
    status = store->ops->tasks->add_in(store, connection, &addition.add, &call);
    return finish(client, &addition.add, status);
}

/* An add that an event loop has started. */
struct errand {
    struct hfi_errand base;
    struct hfi_task_add add;
    char copies[]; /* the queue's name, the id and the value */
};

static hf_status run_errand(hf_client *client, struct hfi_errand *errand)
{
    hf_status status = hfi_client_check(client);
    return status == HF_OK ? send_add(client, ((struct errand *)errand)->add) : status;
}

static hf_status start_errand(hf_events *events, const struct hfi_task_add *add, void *tag)
{
    struct errand *errand =
        malloc(sizeof *errand + strlen(add->queue) + 1 + strlen(add->id) + 1 + add->size);
    struct hfi_notice *notice = errand ? hfi_notice_new(events, HF_EVENT_TASK_ADDED, tag) : NULL;
    if (!notice) {
        free(errand);
        return hfi_no_memory();
    }
    *errand = (struct errand){{.run = run_errand, .notice = notice}, *add};
    char *id = stpcpy(errand->copies, add->queue) + 1;
    errand->add.queue = errand->copies;
    errand->add.id = id;
    errand->add.data = memcpy(stpcpy(id, add->id) + 1, add->data, add->size);
    if (!hfi_errand_start(events->client, add->queue, &errand->base)) {
        hfi_notice_free(notice);
        free(errand);
        return hfi_no_memory();
    }
    events->pending++;
    return HF_OK;
}

hf_status hf_task_add_start(hf_events *events, const char *queue, const void *data, size_t size,
                            const hf_task_add_options *options, void *tag, char id[HF_TASK_ID_SIZE])
{
    struct addition addition;
    hf_status status = hfi_events_enter(events);
    if (status != HF_OK) {
        give_id(id, &addition, status);
        return status;
    }
    hf_client *client = events->client;
    status = prepare(&addition, client, queue, data, size, options);
    give_id(id, &addition, status);
    if (status == HF_OK)
        status = start_errand(events, &addition.add, tag);
    pthread_mutex_unlock(&client->mutex);
    return status;
}
