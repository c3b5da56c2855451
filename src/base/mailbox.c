#include "base/mailbox.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/process.h"

/* Empties the queue, unlocking the mutex while the callbacks run. */
static void deliver(struct hfi_mailbox *mailbox)
{
    struct hfi_mail *mail = mailbox->queue;
    size_t dropped = mailbox->dropped;
    mailbox->queue = NULL;
    mailbox->length = mailbox->dropped = 0;
    pthread_mutex_unlock(&mailbox->mutex);

    for (struct hfi_mail *next; mail; mail = next) {
        next = mail->next;
        mailbox->deliver(mailbox, mail);
        free(mail);
    }
    if (dropped && mailbox->report_dropped)
        mailbox->report_dropped(mailbox, dropped);
    pthread_mutex_lock(&mailbox->mutex);
}

static void *run(void *arg)
{
    struct hfi_mailbox *mailbox = arg;
    pthread_mutex_lock(&mailbox->mutex);
    while (!mailbox->stopping) {
        if (mailbox->queue || mailbox->dropped)
            deliver(mailbox);
        else
            pthread_cond_wait(&mailbox->changed, &mailbox->mutex);
    }
    pthread_mutex_unlock(&mailbox->mutex);
    return NULL;
}

/* A failure here must not replace the error that the caller is about to report. */
static void start_thread(struct hfi_mailbox *mailbox)
{
    char error[HFI_MESSAGE_SIZE];
    hfi_save_error(error);
    mailbox->started = hfi_thread_start(&mailbox->thread, "reporting", run, mailbox) == HF_OK;
    hfi_set_error("%s", error);
}

bool hfi_mailbox_post(struct hfi_mailbox *mailbox, struct hfi_mail *mail)
{
    pthread_mutex_lock(&mailbox->mutex);
    bool kept = mail && mailbox->length < mailbox->limit;
    if (kept) {
        DL_APPEND(mailbox->queue, mail);
        mailbox->length++;
    } else {
        free(mail);
        mailbox->dropped++;
    }
    if (!mailbox->started)
        start_thread(mailbox);
    pthread_cond_signal(&mailbox->changed);
    pthread_mutex_unlock(&mailbox->mutex);
    return kept;
}

void hfi_mailbox_close(struct hfi_mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->mutex);
    mailbox->stopping = true;
    pthread_cond_signal(&mailbox->changed);
    pthread_mutex_unlock(&mailbox->mutex);
    if (mailbox->started)
        pthread_join(mailbox->thread, NULL);

    pthread_mutex_lock(&mailbox->mutex);
    deliver(mailbox);
    pthread_mutex_unlock(&mailbox->mutex);
}
