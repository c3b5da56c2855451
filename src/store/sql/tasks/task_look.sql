-- Where holdfast_tasks is, and 1 if the task at the path $1 is ready, delayed or running.
SELECT b.format, {task_home},
       (SELECT 1 FROM holdfast_tasks WHERE path = $1 AND state + 0 <> 3
            AND NOT (state + 0 = 2 AND last_attempt = 1 AND due + 0 <= {lease_clock}))
    FROM holdfast_buckets AS b WHERE b.bucket = 0
