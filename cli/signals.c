#include "signals.h"

#include "report.h"

static hf_cancel *cancel;
static volatile sig_atomic_t caught;
static volatile sig_atomic_t ctrl_c;

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)context;
    caught = signal;
    if (signal == SIGINT && info->si_code == SI_KERNEL)
        note_ctrl_c();
    hf_cancel_fire(cancel);
}

bool asks_to_stop(int signal)
{
    return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

hf_cancel *cancel_on_signals(void)
{
    if (cancel || hf_cancel_new(&cancel) != HF_OK)
        return cancel;
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int signal = 1; signal < NSIG; signal++)
        if (asks_to_stop(signal) && !is_ignored(signal))
            sigaction(signal, &ours, NULL);
    return cancel;
}

int interrupted(void)
{
    return caught ? EXIT_SIGNAL + caught : 0;
}

void note_ctrl_c(void)
{
    ctrl_c = true;
}

void die_if_ctrl_c(int status)
{
    if (!ctrl_c || status != EXIT_SIGNAL + SIGINT)
        return;
    sigset_t set = only_signal(SIGINT);
    signal(SIGINT, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    raise(SIGINT);
}

void block_signals(sigset_t *blocked, sigset_t *before)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGBUS);
    sigdelset(&set, SIGFPE);
    sigdelset(&set, SIGILL);
    sigdelset(&set, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &set, before);
    if (blocked)
        *blocked = set;
}

sigset_t only_signal(int signal)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}
