/* How the guard of a nested run, a follower, joins the guard of the run whose lock it re-enters.
 * The outer lock is not released while a follower is connected. */
#ifndef HOLDFAST_CLI_FOLLOWERS_H
#define HOLDFAST_CLI_FOLLOWERS_H

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { FOLLOWERS_MAX = 500 };

struct followers {
    int listener;
    size_t count;
    int sockets[FOLLOWERS_MAX];
    pid_t pids[FOLLOWERS_MAX];
};

/* False, with errno, on failure. */
bool followers_listen(struct followers *followers, const char *address);

/* Fills in up to FOLLOWERS_MAX + 1 entries for poll(), and returns how many. */
size_t followers_to_poll(const struct followers *followers, struct pollfd *fds);

/* Drops those that have ended, and answers newcomers with `refusal`: an errno, or 0 to admit. */
void followers_update(struct followers *followers, int refusal);

/* Tells them that their jobs are being stopped, and will be killed at `kill_at`. */
void followers_warn(const struct followers *followers, int64_t kill_at);

/* The follower's side: a socket, or -1 with errno. ECONNREFUSED means that this process is not part
 * of a job that runs there, and ESTALE that the job is being stopped. */
int follow(const char *address);

#endif
