/* A run under --handle: one step of the work that a hold from `acquire` covers. Functions that
 * return an int give 0, or report the failure and give the exit status. */
#ifndef HOLDFAST_CLI_STEP_H
#define HOLDFAST_CLI_STEP_H

#include "args.h"

/* Reads the lock's name out of the handle, and refuses a NAME that was given as well. */
int step_name(const struct args *args, char name[HF_NAME_MAX + 1]);

int step_attach(const struct args *args, hf_client *client, hf_hold *hold);

/* Comes before hf_close(), which would release a hold that is still attached. */
void step_leave(hf_hold hold);

#endif
