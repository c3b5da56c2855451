#include "lock/watches.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* Its one notice is posted again for each change, and at last as HF_EVENT_WATCH_ENDED. Freeing that
 * notice frees the watch. */
struct hfi_watch {
    struct hfi_notice notice;
    struct hfi_link link;
    struct hfi_watched *watched;
    struct hfi_watch *prev, *next;
    uint64_t first_look;         /* an earlier one may predate what its caller has just done */
    uint64_t digest_read;        /* of the latest snapshot that the program has, or 0 */
    struct hfi_snapshot *unread; /* set while the notice is posted */
};

static uint64_t key_of(const char *name)
{
    return hfi_hash(0, name, strlen(name));
}

struct hfi_watched *hfi_watched_find(hf_client *client, const char *name)
{
    uint64_t key = key_of(name);
    for (struct hfi_link *link = NULL; (link = hfi_table_find(&client->watched, key, link));)
        if (strcmp(((struct hfi_watched *)link)->name, name) == 0)
            return (struct hfi_watched *)link;
    return NULL;
}

void hfi_watched_hurry(struct hfi_watched *watched)
{
    /* Not in the past, or a busy name would always come before the others that are due. */
    hfi_time due = hfi_max(watched->not_before, hfi_now());
    watched->hurried = true;
    if (watched->node.heap && due < watched->node.key)
        hfi_schedule_set(watched->schedule, &watched->node, due);
}

static struct hfi_watched *add_name(hf_client *client, const char *name,
                                    struct hfi_schedule *schedule)
{
    size_t size = strlen(name) + 1;
    struct hfi_watched *watched = calloc(1, sizeof *watched + size);
    if (!watched)
        return NULL;
    memcpy(watched->name, name, size);
    hfi_table_add(&client->watched, &watched->link, key_of(name));
    watched->schedule = schedule;
    hfi_schedule_set(schedule, &watched->node, hfi_now());
    return watched;
}

uint64_t hfi_watch_add(hf_events *events, const char *name, void *tag,
                       struct hfi_schedule *schedule)
{
    hf_client *client = events->client;
    struct hfi_watched *watched = hfi_watched_find(client, name);
    if (!watched)
        watched = add_name(client, name, schedule);
    struct hfi_watch *watch = watched ? malloc(sizeof *watch) : NULL;
    if (!watch)
        return 0;
    *watch = (struct hfi_watch){.watched = watched, .first_look = watched->looks + 1};
    hfi_notice_init(&watch->notice, events, HF_EVENT_WATCH, tag);
    events->pending++;
    hfi_table_add(&client->watches, &watch->link, hfi_next_serial());
    DL_APPEND(watched->watches, watch);
    hfi_watched_hurry(watched);
    return watch->link.key;
}

static void report(struct hfi_watch *watch, struct hfi_snapshot *snapshot)
{
    bool is_news = snapshot->digest != watch->digest_read;
    if (is_news && !watch->unread)
        hfi_notice_post(&watch->notice);
    else if (!is_news)
        hfi_heap_remove(&watch->notice.node);
    hfi_snapshot_assign(&watch->unread, is_news ? snapshot : NULL);
}

void hfi_watches_report(struct hfi_watched *watched, struct hfi_snapshot *snapshot)
{
    watched->digest = snapshot->digest;
    for (struct hfi_watch *watch = watched->watches; watch; watch = watch->next)
        if (watch->first_look <= watched->looks)
            report(watch, snapshot);
}

static void end(struct hfi_watch *watch, hf_status status, const char *message)
{
    hf_client *client = watch->notice.events->client;
    struct hfi_watched *watched = watch->watched;
    hfi_table_remove(&client->watches, &watch->link);
    DL_DELETE(watched->watches, watch);
    if (!watched->watches)
        hfi_watched_hurry(watched);
    hfi_snapshot_assign(&watch->unread, NULL);
    watch->notice.kind = HF_EVENT_WATCH_ENDED;
    hfi_result_say(&watch->notice.result, "%s", message);
    hfi_result_deliver(client, &watch->notice.result, status);
}

void hfi_watches_fail(struct hfi_watched *watched, hf_status status, const char *message)
{
    for (struct hfi_watch *watch = watched->watches, *next; watch; watch = next) {
        next = watch->next;
        if (watch->first_look <= watched->looks)
            end(watch, status, message);
    }
}

static void cancel(hf_client *client, struct hfi_watch *watch)
{
    end(watch, HF_CANCELLED,
        hfi_cancelled(client->shutdown) ? "the client has been shut down" : "cancelled");
}

bool hfi_watch_cancel(hf_client *client, uint64_t serial)
{
    struct hfi_link *link = hfi_table_find(&client->watches, serial, NULL);
    if (link)
        cancel(client, HFI_CONTAINER(link, struct hfi_watch, link));
    return link != NULL;
}

void hfi_watches_cancel(hf_client *client, const hf_events *events)
{
    HFI_TABLE_EACH (&client->watches, struct hfi_link, link) {
        struct hfi_watch *watch = HFI_CONTAINER(link, struct hfi_watch, link);
        if (!events || watch->notice.events == events)
            cancel(client, watch);
    }
}

hf_event hfi_watch_read(struct hfi_notice *notice)
{
    struct hfi_watch *watch = (struct hfi_watch *)notice;
    hfi_snapshot_assign(&notice->events->snapshot, watch->unread);
    hfi_snapshot_assign(&watch->unread, NULL);
    const struct hfi_snapshot *snapshot = notice->events->snapshot;
    watch->digest_read = snapshot->digest;
    return (hf_event){HF_EVENT_WATCH, snapshot->status, notice->tag, .message = snapshot->message,
                      .lock = snapshot->status == HF_OK ? &snapshot->lock : NULL};
}
