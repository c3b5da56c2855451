/* The thread that a store's module has in each client. It passes wake-ups to the core, and keeps
 * the session alive where there is one. */
#ifndef SIM_LISTENER_H
#define SIM_LISTENER_H

#include "model.h"

void listener_start(struct client *client);
void listener_stop(struct client *client);

/* Sends a wake-up over the network, which may lose, delay or repeat it. */
void listener_send_wake(const struct claim *claim, int64_t token);

/* Tells the core at `when` that the client has a new connection. */
void listener_reconnect(struct client *client, int64_t when);

#endif
