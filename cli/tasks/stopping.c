#include "tasks/stopping.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "report.h"
#include "signals.h"

static struct {
    struct stopping shared;
    pthread_mutex_t mutex;
    bool stopping;
    int failure;
    int signal; /* that the exit status tells of, or 0 */
} state = {.mutex = PTHREAD_MUTEX_INITIALIZER};

int stopping_start(struct stopping *stopping)
{
    sigset_t set;
    sigemptyset(&set);
    for (int signal = 1; signal < NSIG; signal++)
        if (asks_to_stop(signal) && !is_ignored(signal))
            sigaddset(&set, signal);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    if ((stopping->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        (stopping->halt = eventfd(0, EFD_CLOEXEC)) < 0)
        return fail(EX_OSERR, "cannot watch for signals: %m");
    int status = report(hf_cancel_new(&stopping->cancel));
    state.shared = *stopping;
    return status;
}

static void stop(void)
{
    state.stopping = true;
    hf_cancel_fire(state.shared.cancel);
}

/* A second TERM or HUP changes nothing, since timeout(1), sudo and a hangup each send theirs twice.
 * True for a first Ctrl-C. */
static bool hear(const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    bool ctrl_c = signal == SIGINT && info->ssi_code == SI_KERNEL;
    bool halts = signal == SIGQUIT || (signal == SIGINT && state.stopping);
    if (ctrl_c)
        note_ctrl_c();
    if (ctrl_c || halts)
        state.signal = signal;
    if (halts)
        eventfd_write(state.shared.halt, 1);
    stop();
    return ctrl_c && !halts;
}

int is_stopping(void)
{
    bool first_ctrl_c = false;
    pthread_mutex_lock(&state.mutex);
    for (struct signalfd_siginfo info; read(state.shared.signals, &info, sizeof info) > 0;)
        first_ctrl_c |= hear(&info);
    bool stopping = state.stopping;
    pthread_mutex_unlock(&state.mutex);
    if (first_ctrl_c)
        say(NORMAL, "letting any running tasks end; Ctrl-C again stops them and puts them back");
    return stopping;
}

bool stop_with(int status)
{
    pthread_mutex_lock(&state.mutex);
    bool first = state.failure == 0;
    if (first)
        state.failure = status;
    stop();
    pthread_mutex_unlock(&state.mutex);
    return first;
}

int stopping_end(void)
{
    close(state.shared.signals);
    close(state.shared.halt);
    hf_cancel_free(state.shared.cancel);
    return state.signal && !state.failure ? EXIT_SIGNAL + state.signal : state.failure;
}
