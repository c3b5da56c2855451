/* A client's watches, the names that they follow, and their events. Nothing here does I/O, and all
 * of it needs the client's mutex. */
#ifndef HOLDFAST_WATCHES_H
#define HOLDFAST_WATCHES_H

#include "lock/result.h"
#include "lock/snapshot.h"

/* A name that is watched. Its watcher removes it, once it has no watch left. */
struct hfi_watched {
    struct hfi_link link;
    struct hfi_watch *watches;
    struct hfi_schedule *schedule; /* its watcher's */
    struct hfi_heap_node node;     /* in that, except while the watcher is at work on it */
    bool hurried;                  /* since its latest look began */
    uint64_t digest;               /* of its latest report */
    hfi_time not_before;           /* bounds the rate of looks */
    uint64_t looks;                /* that have begun */
    char name[];
};

struct hfi_watched *hfi_watched_find(hf_client *client, const char *name);

/* Has its watcher come to it as soon as the rate of looks allows. */
void hfi_watched_hurry(struct hfi_watched *watched);

/* Adds a watch, and its name if that is new, to `schedule`. Returns its serial number, or 0 if
 * memory ran out. */
uint64_t hfi_watch_add(hf_events *events, const char *name, void *tag,
                       struct hfi_schedule *schedule);

/* Gives the result of the name's latest look to the watches that began before it did. */
void hfi_watches_report(struct hfi_watched *watched, struct hfi_snapshot *snapshot);

/* Ends those watches instead. */
void hfi_watches_fail(struct hfi_watched *watched, hf_status status, const char *message);

/* False if no watch has that serial number. */
bool hfi_watch_cancel(hf_client *client, uint64_t serial);

/* Cancels the watches of these events, or all if that is NULL. */
void hfi_watches_cancel(hf_client *client, const hf_events *events);

/* The event for a notice of HF_EVENT_WATCH that has been taken from its queue. */
hf_event hfi_watch_read(struct hfi_notice *notice);

#endif
