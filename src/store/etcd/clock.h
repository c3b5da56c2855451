/* The server's wall clock. No call of etcd's API tells it, but its client port also answers plain
 * HTTP, with a Date. That has whole seconds, so the time may be up to one behind, and is never
 * ahead. */
#ifndef HOLDFAST_ETCD_CLOCK_H
#define HOLDFAST_ETCD_CLOCK_H

#include "store/etcd/etcd.h"

/* NULL if memory ran out. */
struct etcd_clock *hfi_etcd_clock_new(struct hfi_url *url);
void hfi_etcd_clock_free(struct etcd_clock *clock);

hf_status hfi_etcd_time(struct hfi_store *store, int64_t *unix_ms, const struct hfi_call *call);

#endif
