/* What hf_info() and on_activity report. The first two functions need the client's mutex. */
#ifndef HOLDFAST_MONITOR_H
#define HOLDFAST_MONITOR_H

#include "lock/registry.h"

void hfi_histogram_add(hf_histogram *histogram, hfi_time duration);

/* Tells on_activity, if there is one, about the claim's latest hold. */
void hfi_report(const struct hfi_own_claim *claim, hf_activity_kind kind, hfi_time duration);

/* NULL if memory ran out. */
struct hfi_reporter *hfi_reporter_new(hf_activity_fn callback, void *arg);

/* Waits until the callback has had every report. NULL is allowed. */
void hfi_reporter_free(struct hfi_reporter *reporter);

#endif
