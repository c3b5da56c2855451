/* Which of the nested runs of one hold may run. Like claims on a store, they are served in order
 * and only shared ones go together; but a run never waits for one that it is inside. */
#ifndef HOLDFAST_CLI_TURNS_H
#define HOLDFAST_CLI_TURNS_H

#include <stdbool.h>
#include <sys/types.h>

enum turn {
    TURN_NONE, /* the nested runs of release 0.1.0 never ask for one */
    TURN_ASKED,
    TURN_QUEUED, /* and told so */
    TURN_TAKEN,
};

struct follower {
    struct follower *next;  /* in order of arrival */
    struct follower *outer; /* the nearest that it is inside, if any */
    int socket;
    pid_t pid;     /* of its guard */
    bool finished; /* its job is dead */
    enum turn turn;
    bool shared;
    bool waits_inside; /* a run inside it is waiting */
};

/* Queues one of the list that starts at `first`. */
void turns_ask(struct follower *first, struct follower *follower, bool shared);

/* Call it before one leaves the list. */
void turns_leave(struct follower *first, const struct follower *follower);

/* Sends MSG_TURN to each whose turn has come, and to each that has just begun to wait. */
void turns_grant(struct follower *first);

#endif
