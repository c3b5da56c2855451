/* The queue between hfi_log() and the program's log callback. */
#ifndef HOLDFAST_LOG_H
#define HOLDFAST_LOG_H

#include "base/error.h"

struct hfi_log;

/* NULL if memory ran out. The thread starts with the first message. */
struct hfi_log *hfi_log_new(hf_log_fn callback, void *arg);

/* Queues a copy of the text, or drops it if the queue is full. Any mutex may be held. */
void hfi_log_add(struct hfi_log *log, hf_log_level level, const char *text);

/* Waits until the callback has had every message. NULL is allowed. */
void hfi_log_free(struct hfi_log *log);

#endif
