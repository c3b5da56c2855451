/* Asking Sentinel, a Cluster or the one address for the routes. One caller asks at a time, and the
 * others share its answer. */
#ifndef HOLDFAST_REDIS_INQUIRY_H
#define HOLDFAST_REDIS_INQUIRY_H

#include "store/redis/topology/map.h"

/* Brings the routes up to date with an answer given after this call began. An inquiry that began at
 * `since` or later will also do, whatever came of it. */
hf_status hfi_redis_inquire(struct hfi_redis_topology *topology, hfi_time since,
                            const struct hfi_call *call);

#endif
