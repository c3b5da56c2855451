/* The agent's calls on task queues. The queue is the request's `queue`, or else "q". */
#ifndef HOLDFAST_TESTS_AGENT_TASKS_H
#define HOLDFAST_TESTS_AGENT_TASKS_H

#include <holdfast/connection.h>

/* value, id, delay */
hf_status task_add(void);
hf_status task_add_in(hf_connection connection);

/* wait, lease, attempts, drain -> id, value, attempt, token */
hf_status task_take(hf_hold *hold);

/* -> counts, by state */
hf_status task_count(void);

/* state -> ids */
hf_status task_list(void);

/* id (or all), discard (or retry) -> count */
hf_status task_mend(void);

#endif
