-- Inserts the task, unless its path is taken.
{insert_new} INTO holdfast_tasks (path, space, queue, id, bucket, state, due, added, size, value)
    VALUES (:path, :space, :name, :task, :bucket, CASE WHEN :delay > 0 THEN 1 ELSE 0 END,
            CASE WHEN :delay > 0 THEN :wall + :delay ELSE 0 END, :wall, :size, :value){unless_present};
{count_changed};
