/* The signals that holdfast receives while its job runs, on their way to the relay. */
#ifndef HOLDFAST_CLI_FORWARD_H
#define HOLDFAST_CLI_FORWARD_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

struct forwarder {
    int signals; /* a signalfd */
    int relay;
    pid_t relay_pid;
    /* Room for one of each, so that a flood of one signal cannot keep another waiting. */
    struct signalfd_siginfo batch[NSIG];
    size_t count;
    size_t sent;
    int64_t read_at;
};

/* True while the relay's socket is too full. Later signals wait in the kernel meanwhile. */
bool forward_is_blocked(const struct forwarder *forwarder);

/* Call it when `signals` is readable or, if blocked, when `relay` is writable. */
void forward_signals(struct forwarder *forwarder);

#endif
