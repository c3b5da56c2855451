/* Signals that end a wait. */
#ifndef HOLDFAST_CLI_SIGNALS_H
#define HOLDFAST_CLI_SIGNALS_H

#include <holdfast.h>
#include <signal.h>
#include <stdbool.h>

/* True for HUP, INT, QUIT and TERM. */
bool asks_to_stop(int signal);

bool is_ignored(int signal);

/* From now on those four signals, unless they are ignored, fire the result in place of ending
 * the process, so that a waiter can leave its queue. NULL if there is no memory. */
hf_cancel *cancel_on_signals(void);

/* The exit status for the signal that fired it, or 0 if none has. */
int interrupted(void);

/* Records that the terminal sent SIGINT. */
void note_ctrl_c(void);

/* Ends this process by SIGINT if `status` is the result of Ctrl-C. A shell abandons its script only
 * if the command died that way. */
void die_if_ctrl_c(int status);

/* Blocks all but the signals that report a crash. `blocked` and `before` may be NULL. */
void block_signals(sigset_t *blocked, sigset_t *before);

sigset_t only_signal(int signal);

#endif
