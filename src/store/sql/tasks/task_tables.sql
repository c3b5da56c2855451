-- The tables of task queues. Running this again changes nothing.
--
-- A task's `path` is its namespace, queue and id in one. So no two indexes share a column, and a
-- planner with outdated statistics has no wrong one to choose.
--
-- `state` is as hf_task_state. `due` is the end of a delay on the wall clock, or of a lease on the
-- lease clock, in microseconds; otherwise it is 0. `returned` marks a ready task that was not ready
-- when it was added. `claim` is NULL unless the task is running.
CREATE TABLE IF NOT EXISTS holdfast_tasks (
    number {task_number_type},
    path {task_path_type} NOT NULL,
    space {name_type} NOT NULL,
    queue {name_type} NOT NULL,
    id {name_type} NOT NULL,
    bucket SMALLINT NOT NULL,
    state SMALLINT NOT NULL,
    due BIGINT NOT NULL,
    added BIGINT NOT NULL,
    returned SMALLINT NOT NULL DEFAULT 0,
    last_attempt SMALLINT NOT NULL DEFAULT 0,
    attempts BIGINT NOT NULL DEFAULT 0,
    reason {name_type},
    claim {id_type},
    token BIGINT NOT NULL DEFAULT 0,
    renewed BIGINT,
    host {name_type},
    pid BIGINT,
    label {name_type},
    size INTEGER NOT NULL,
    value {value_type} NOT NULL,
    {task_keys}
){task_options}{end}
-- Those who use a queue: a sender, with its latest add, or an idle claim. `expires` is on the wall
-- clock.
CREATE TABLE IF NOT EXISTS holdfast_task_clients (
    space {name_type} NOT NULL,
    queue {name_type} NOT NULL,
    idle SMALLINT NOT NULL,
    id {id_type} NOT NULL,
    sequence BIGINT NOT NULL,
    accepted SMALLINT NOT NULL,
    expires BIGINT NOT NULL,
    PRIMARY KEY (space, queue, idle, id){task_client_keys}
){table_options}{end}
{task_indexes}
