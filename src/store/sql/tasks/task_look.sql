-- Where holdfast_tasks is; and 1 if the task at the path $1 is dead, 0 if not, or NULL for none.
SELECT b.format, {task_home},
       (SELECT CASE WHEN state = 3 OR (state = 2 AND last_attempt = 1 AND due <= {lease_clock})
                    THEN 1 ELSE 0 END FROM holdfast_tasks WHERE path = $1),
       {not_killed}
    FROM holdfast_buckets AS b WHERE b.bucket = 0
