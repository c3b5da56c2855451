/* The way from a client to the store and back, with its faults. */
#ifndef SIM_NETWORK_H
#define SIM_NETWORK_H

#include "store/server.h"

/* Sends the operations as one request, and waits for the reply or the end of the call. Those that
 * were answered are `done`, even if it fails. `unsent` is set if the request never left. */
hf_status network_call(struct client *client, struct operation *operations, size_t count,
                       const struct hfi_call *call, bool *unsent);

/* Cuts a client off from a shard. Requests then vanish, or else are refused at once. */
void network_cut(struct client *client, unsigned shard, int64_t until, bool silent);

#endif
