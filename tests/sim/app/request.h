/* What blocking threads and event loops do alike: choose locks at random, and use them. */
#ifndef SIM_REQUEST_H
#define SIM_REQUEST_H

#include "model.h"

/* How the applications of this run behave. Odds are one in so many, or 0 for never. */
extern struct habits {
    unsigned locks_each; /* that a thread takes, at most */
    unsigned burst;      /* that a loop starts at once, at most */
    bool alike;          /* locks are brief and have the same options, so they form cohorts */
    unsigned long_hold_odds;
    unsigned cancel_odds;
    unsigned key_odds;
    unsigned callback_odds;
    unsigned max_hold_odds;
    unsigned amend_odds;
    unsigned break_odds;
    unsigned exit_odds; /* of leaving a hold or an event loop unfinished */
    unsigned shutdown_odds;
} habits;

struct name *any_common_name(void);

/* A request with random options, for the calling thread. `loop` is NULL if it is to block. */
struct request *request_new(struct client *client, struct name *name, struct loop *loop);

int64_t time_to_hold(const struct request *request);
int64_t time_to_think(void);

/* hf_lock(), with its checks. True if it is held. */
bool lock_blocking(struct request *request);

/* hf_unlock(), unless the hold's on_lost has done so. */
void unlock_blocking(struct request *request);

/* Gives the request a cancel, which another thread may fire at some time. */
void arm_cancel(struct request *request);
void free_cancel(struct request *request);

/* A new thread that the client waits for before it closes. */
void start_actor(struct client *client, const char *role, void (*act)(struct client *client));

#endif
