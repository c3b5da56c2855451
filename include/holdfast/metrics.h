/* What a store holds, in Prometheus's text format, for a service to serve at /metrics. */
#ifndef HOLDFAST_METRICS_H
#define HOLDFAST_METRICS_H

#include <holdfast.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HF_METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The most locks that get series of their own; likewise jobs, and queues. */
#define HF_METRICS_NAMES_MAX 1000

/* Describes the locks, scheduled jobs and task queues whose names start with `prefix` (NULL for
 * all). The caller frees *text, which is NULL after a failure. It makes many requests, each with
 * its own timeout=, so the result is not a snapshot. It creates no table. A name that cannot be
 * read is counted in holdfast_unreadable, and logged as a warning. */
HF_API hf_status hf_metrics(hf_client *client, const char *prefix, char **text);

#ifdef __cplusplus
}
#endif

#endif
