/* Where the result of a lock or an unlock goes: to a blocked thread, or into a queue of events.
 * Every function here needs the client's mutex, unless it says otherwise. */
#ifndef HOLDFAST_RESULT_H
#define HOLDFAST_RESULT_H

#include <holdfast/async.h>

#include "lock/registry.h"

/* The start of a struct hfi_sleeper or a struct hfi_notice. */
struct hfi_result {
    hf_status status;
    bool is_notice;
    bool store_failed; /* in an unlock, even if its status is HF_LOST */
    char *message;     /* from malloc(); NULL for the status's own text */
    hf_hold hold;
    hfi_time explain_by; /* an unlock may wait until then to say who broke the hold */
};

/* A blocked thread. */
struct hfi_sleeper {
    struct hfi_result result;
    struct hfi_parker parker;
    atomic_bool done;               /* from then on, no other thread touches this */
    struct hfi_own_claim *leftover; /* of a failed wait, for the thread to withdraw */
    hf_task *task;                  /* that was granted */
};

/* An event. That of a granted lock lives until its unlock, to become its HF_EVENT_LOST. */
struct hfi_notice {
    struct hfi_result result;
    hf_events *events;
    void *tag;
    hf_event_kind kind;
    bool read;             /* as an HF_EVENT_LOCK or HF_EVENT_TASK */
    struct hfi_hold *hold; /* while it stands for one of that hold's levels */
    struct hfi_notice *next_of_hold;
    struct hfi_heap_node node; /* in one of the two heaps of its events, or in neither */
};

struct hf_events {
    hf_client *client;
    uint64_t opening; /* the client's, when this was made */
    size_t refs;      /* one until hf_events_free(), and one for each notice */
    int timerfd;      /* -1 after hf_events_free() */
    hfi_time readable_at;
    size_t pending;        /* requests, but for unlocks, whose last events have not been read */
    struct hfi_heap queue; /* the notices that wait to be read, by the order of their posting */
    int64_t posted;
    struct hfi_heap deadlines; /* the grants that were read, by their holds' deadlines or earlier */
    hf_event current;
    struct hfi_snapshot *snapshot; /* behind the latest HF_EVENT_WATCH, or NULL */
    char message[HFI_MESSAGE_SIZE];
};

/* Replaces the message with one from malloc(), or NULL. */
void hfi_result_set_message(struct hfi_result *result, char *message);

/* Replaces the message. It leaves the thread's own alone, since this may be any thread. */
void hfi_result_say(struct hfi_result *result, const char *format, ...) HFI_PRINTF(2, 3);

/* Hands the result over. The caller must not touch it again. */
void hfi_result_deliver(hf_client *client, struct hfi_result *result, hf_status status);

/* Sleeps until the result is delivered, hfi_unpark(), the parker's cancel or `until`. True if it
 * has been delivered, and the mutex is then unlocked; otherwise it is locked. */
bool hfi_sleeper_wait(struct hfi_sleeper *sleeper, hf_client *client, hfi_time until);

/* Returns a delivered result's status, and makes its message the thread's. Needs no mutex. */
hf_status hfi_result_return(struct hfi_result *result);

/* NULL if memory ran out. */
struct hfi_notice *hfi_notice_new(hf_events *events, hf_event_kind kind, void *tag);
/* The same for one at the start of a larger block from malloc(). */
void hfi_notice_init(struct hfi_notice *notice, hf_events *events, hf_event_kind kind, void *tag);
void hfi_notice_post(struct hfi_notice *notice);
/* Takes the oldest from the queue. NULL if that is empty. */
struct hfi_notice *hfi_notice_take(hf_events *events);
/* Ends its link to a hold. */
void hfi_notice_detach(struct hfi_notice *notice);
void hfi_notice_free(struct hfi_notice *notice);

/* Makes the descriptor readable from `when` on, and not before. */
void hfi_events_arm(hf_events *events, hfi_time when);
void hfi_events_unref(hf_events *events);

#endif
