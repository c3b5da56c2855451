#ifndef TORTURE_TASK_LOOP_H
#define TORTURE_TASK_LOOP_H

/* A thread, given its struct actor. On one hf_events it adds tasks in bursts, which leave a backlog
 * for the order to show in, and works on both of the workers' queues. */
void *task_loop(void *actor);

#endif
