/* Finding the locks, scheduled jobs and task queues on a store, without creating its tables.
 *
 * A callback returns 0 to go on. A name may come twice. One that cannot be read is passed over, and
 * counted in *unreadable. */
#ifndef HOLDFAST_DATA_NAMES_H
#define HOLDFAST_DATA_NAMES_H

#include <holdfast/task.h>

#include "lock/client.h"

/* Checks the arguments of the functions below, and turns a NULL prefix into an empty one. */
hf_status hfi_check_listing(const hf_client *client, const char **prefix);

hf_status hfi_each_lock(hf_client *client, const char *prefix, int64_t *unreadable,
                        hf_lock_info_fn visit, void *arg);

/* The jobs that have a history. The time is 0 for one that has never succeeded. */
typedef int (*hfi_job_fn)(const char *name, int64_t last_success_ms, void *arg);
hf_status hfi_each_job(hf_client *client, const char *prefix, int64_t *unreadable, hfi_job_fn visit,
                       void *arg);

/* The queues that have tasks. */
typedef int (*hfi_queue_fn)(const char *name, const int64_t counts[HF_TASK_STATES], void *arg);
hf_status hfi_each_queue(hf_client *client, const char *prefix, int64_t *unreadable,
                         hfi_queue_fn visit, void *arg);

#endif
