#include "base/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/process.h"

enum { QUEUE_MAX = 1024 };

struct message {
    struct message *prev, *next;
    hf_log_level level;
    char text[];
};

struct hfi_log {
    hf_log_fn callback;
    void *arg;

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t thread;
    bool started;
    bool stopping;
    struct message *queue;
    size_t length;
    size_t dropped;
};

struct hfi_log *hfi_log_new(hf_log_fn callback, void *arg)
{
    struct hfi_log *log = malloc(sizeof *log);
    if (log)
        *log = (struct hfi_log){.callback = callback,
                                .arg = arg,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    return log;
}

/* Empties the queue, unlocking the mutex while the callback runs. */
static void deliver(struct hfi_log *log)
{
    struct message *messages = log->queue;
    size_t dropped = log->dropped;
    log->queue = NULL;
    log->length = log->dropped = 0;
    pthread_mutex_unlock(&log->mutex);

    for (struct message *next; messages; messages = next) {
        next = messages->next;
        log->callback(messages->level, messages->text, log->arg);
        free(messages);
    }
    if (dropped) {
        char text[64];
        snprintf(text, sizeof text, "%zu log messages were dropped", dropped);
        log->callback(HF_LOG_WARNING, text, log->arg);
    }
    pthread_mutex_lock(&log->mutex);
}

static void *run(void *arg)
{
    struct hfi_log *log = arg;
    pthread_mutex_lock(&log->mutex);
    while (!log->stopping) {
        if (log->queue || log->dropped)
            deliver(log);
        else
            pthread_cond_wait(&log->changed, &log->mutex);
    }
    pthread_mutex_unlock(&log->mutex);
    return NULL;
}

/* A failure here must not replace the error that the caller is about to report. */
static void start_thread(struct hfi_log *log)
{
    char error[HFI_MESSAGE_SIZE];
    hfi_save_error(error);
    log->started = hfi_thread_start(&log->thread, "log", run, log) == HF_OK;
    hfi_set_error("%s", error);
}

void hfi_log_add(struct hfi_log *log, hf_log_level level, const char *text)
{
    size_t size = strlen(text) + 1;
    pthread_mutex_lock(&log->mutex);
    struct message *message = log->length < QUEUE_MAX ? malloc(sizeof *message + size) : NULL;
    if (message) {
        message->level = level;
        memcpy(message->text, text, size);
        DL_APPEND(log->queue, message);
        log->length++;
    } else {
        log->dropped++;
    }
    if (!log->started)
        start_thread(log);
    pthread_cond_signal(&log->changed);
    pthread_mutex_unlock(&log->mutex);
}

void hfi_log_free(struct hfi_log *log)
{
    if (!log)
        return;
    pthread_mutex_lock(&log->mutex);
    log->stopping = true;
    pthread_cond_signal(&log->changed);
    pthread_mutex_unlock(&log->mutex);
    if (log->started)
        pthread_join(log->thread, NULL);

    pthread_mutex_lock(&log->mutex);
    deliver(log);
    pthread_mutex_unlock(&log->mutex);
    free(log);
}
