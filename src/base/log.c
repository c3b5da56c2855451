#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/mailbox.h"

enum { QUEUE_MAX = 1024 };

struct message {
    struct hfi_mail mail;
    hf_log_level level;
    char text[];
};

struct hfi_log {
    struct hfi_mailbox mailbox;
    hf_log_fn callback;
    void *arg;
};

static void deliver(struct hfi_mailbox *mailbox, struct hfi_mail *mail)
{
    const struct hfi_log *log = (struct hfi_log *)mailbox;
    const struct message *message = (struct message *)mail;
    log->callback(message->level, message->text, log->arg);
}

static void report_dropped(struct hfi_mailbox *mailbox, size_t count)
{
    const struct hfi_log *log = (struct hfi_log *)mailbox;
    char text[64];
    snprintf(text, sizeof text, "%zu log messages were dropped", count);
    log->callback(HF_LOG_WARNING, text, log->arg);
}

struct hfi_log *hfi_log_new(hf_log_fn callback, void *arg)
{
    struct hfi_log *log = malloc(sizeof *log);
    if (log)
        *log =
            (struct hfi_log){HFI_MAILBOX_INIT(QUEUE_MAX, deliver, report_dropped), callback, arg};
    return log;
}

void hfi_log_add(struct hfi_log *log, hf_log_level level, const char *text)
{
    size_t size = strlen(text) + 1;
    struct message *message = malloc(sizeof *message + size);
    if (message) {
        message->level = level;
        memcpy(message->text, text, size);
    }
    hfi_mailbox_post(&log->mailbox, (struct hfi_mail *)message);
}

void hfi_log_free(struct hfi_log *log)
{
    if (log)
        hfi_mailbox_close(&log->mailbox);
    free(log);
}
