/* A bounded queue in front of one of the program's callbacks. The callback has a thread of its own,
 * so that however slow it is, it delays no renewal, no on_lost and no caller. */
#ifndef HOLDFAST_MAILBOX_H
#define HOLDFAST_MAILBOX_H

#include <pthread.h>
#include <stdbool.h>

#include "base/error.h"

/* The start of a block from malloc(), which the mailbox frees once it is delivered. */
struct hfi_mail {
    struct hfi_mail *prev, *next;
};

/* Embedded in its owner, which the two callbacks can find from it. */
struct hfi_mailbox {
    size_t limit;
    void (*deliver)(struct hfi_mailbox *mailbox, struct hfi_mail *mail);
    void (*report_dropped)(struct hfi_mailbox *mailbox, size_t count); /* may be NULL */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t thread; /* it starts with the first mail */
    bool started;
    bool stopping;
    struct hfi_mail *queue;
    size_t length;
    size_t dropped;
};

#define HFI_MAILBOX_INIT(...)                                                                      \
    {                                                                                              \
        __VA_ARGS__, .mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER       \
    }

/* Takes the mail. False if that is dropped, because the queue is full or `mail` is NULL. Any mutex
 * may be held. */
bool hfi_mailbox_post(struct hfi_mailbox *mailbox, struct hfi_mail *mail);

/* Waits until all has been delivered. */
void hfi_mailbox_close(struct hfi_mailbox *mailbox);

#endif
