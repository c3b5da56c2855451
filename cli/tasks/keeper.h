/* hf-task, which runs the job of one delivery for the worker that holds it.
 *
 *   the worker sends                    hf-task sends
 *   MSG_KEEP, with the value's file
 *   MSG_SETENV ..., MSG_LEASE, MSG_PLAN
 *                                       MSG_READY; value: 0, or the exit status of a failure
 *   MSG_LEASE ..., perhaps MSG_LOST
 *                                       MSG_CANNOT_RUN or MSG_STATUS, and MSG_OVER
 *   MSG_RELEASED
 *
 * It may send a second MSG_READY if it fails after all, having said why. The guard and the relay
 * inherit its socket, so that ends only once none of the three is left to stop the job. */
#ifndef HOLDFAST_CLI_TASKS_KEEPER_H
#define HOLDFAST_CLI_TASKS_KEEPER_H

#include "job/wire.h"

/* All signals must be blocked. */
_Noreturn void keeper_main(const struct launch *launch, int worker);

#endif
