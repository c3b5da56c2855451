/* A cancel that a test fires by sending its agent SIGUSR1. */
#ifndef HOLDFAST_TESTS_AGENT_CANCEL_H
#define HOLDFAST_TESTS_AGENT_CANCEL_H

#include <signal.h>
#include <stdlib.h>

#include "../agent/agent.h"

hf_cancel *_Atomic cancel;

static inline void on_signal(int signal_number)
{
    (void)signal_number;
    hf_cancel_fire(cancel);
}

static inline void cancel_on_signal(void)
{
    hf_cancel *made;
    if (hf_cancel_new(&made) != HF_OK)
        abort();
    cancel = made;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
}

#endif
