/* Threads that add and work on tasks: a producer, a slow and a quick worker, and an event loop that
 * does both. They keep to a modest pace, so that the locks beside them are tested as hard as ever.
 */
#ifndef TORTURE_TASK_MIX_H
#define TORTURE_TASK_MIX_H

#include "task_calls.h"

void task_mix_start(hf_client *client, unsigned seed);

/* Each thread ends its turn early. task_mix_join() waits for them. */
void task_mix_stop(void);
void task_mix_join(void);

#endif
