#include "job/forward.h"

#include <errno.h>
#include <unistd.h>

#include "clock.h"
#include "job/wire.h"
#include "signals.h"

bool forward_is_blocked(const struct forwarder *forwarder)
{
    return forwarder->sent < forwarder->count;
}

/* False if it must be tried again. A relay that has ended has no job to signal. */
static bool forward(const struct forwarder *forwarder, const struct signalfd_siginfo *info)
{
    struct message message = {.kind = MSG_SIGNAL,
                              .value = (int)info->ssi_signo,
                              .sender = (pid_t)info->ssi_pid,
                              .at = forwarder->read_at};
    if (message.value == SIGINT && info->ssi_code == SI_KERNEL)
        note_ctrl_c();
    bool ours = message.sender == getpid() || message.sender == forwarder->relay_pid;
    return ours || wire_send(forwarder->relay, &message) || errno == EPIPE;
}

void forward_signals(struct forwarder *forwarder)
{
    if (!forward_is_blocked(forwarder)) {
        ssize_t size = read(forwarder->signals, forwarder->batch, sizeof forwarder->batch);
        forwarder->count = size > 0 ? (size_t)size / sizeof *forwarder->batch : 0;
        forwarder->sent = 0;
        forwarder->read_at = now_ms();
    }
    while (forward_is_blocked(forwarder) && forward(forwarder, &forwarder->batch[forwarder->sent]))
        forwarder->sent++;
}
