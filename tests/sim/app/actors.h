/* The kinds of application thread. */
#ifndef SIM_ACTORS_H
#define SIM_ACTORS_H

#include "model.h"

void act_blocking(struct client *client);
void act_as_loop(struct client *client);

/* hf_events_free(), at whatever stage its requests are. */
void free_loop(struct client *client, struct loop *loop);

#endif
