/* How the guard of a nested run, a follower, joins the guard of the run whose lock it re-enters.
 * The outer lock is not released while a follower's job may be alive, and a follower keeps its turn
 * until its socket ends. */
#ifndef HOLDFAST_CLI_FOLLOWERS_H
#define HOLDFAST_CLI_FOLLOWERS_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FOLLOWERS_MAX = 4000 };

struct followers {
    int listener;
    size_t room; /* for how many more */
    struct follower *first;
};

/* False, with errno, on failure. */
bool followers_listen(struct followers *followers, const char *address);

/* Fills in up to FOLLOWERS_MAX + 1 entries for poll(), and returns how many. */
size_t followers_to_poll(const struct followers *followers, struct pollfd *fds);

/* Takes those entries back. Drops the followers that have ended, and answers newcomers with
 * `refusal`: an errno, or 0 to admit them and to give turns. */
void followers_update(struct followers *followers, const struct pollfd *fds, int refusal);

/* True if none has a job that may be alive. */
bool followers_finished(const struct followers *followers);

/* Tells them that their jobs are being stopped, and will be killed at `kill_at`. */
void followers_warn(const struct followers *followers, int64_t kill_at);

/* Signals their jobs, as tree_signal() does. */
void followers_signal(const struct followers *followers, int signal);

/* The follower's side: a socket, or -1 with errno. ECONNREFUSED means that this process is not part
 * of a job that runs there, and ESTALE that the job is being stopped. The guard of release 0.1.0
 * gives no turns. */
int follow(const char *address, bool *gives_turns);

#endif
