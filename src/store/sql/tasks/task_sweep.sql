-- Deletes up to :sweep senders and idle claims that have expired, of any queue.
VAR BYTES :old_space, :old_queue;
VAR TEXT :old_id;
VAR NUMBER :old_idle, :to_sweep;
{let} :to_sweep = :sweep;
WHILE :to_sweep > 0 {do}
    {let} :old_id = NULL;
    SELECT space, queue, idle, id INTO :old_space, :old_queue, :old_idle, :old_id
        FROM holdfast_task_clients WHERE expires <= :wall ORDER BY expires LIMIT 1 {skip_locked};
    IF :old_id IS NULL THEN
        {let} :to_sweep = 0;
    ELSE
        DELETE FROM holdfast_task_clients
            WHERE space = :old_space AND queue = :old_queue AND idle = :old_idle AND id = :old_id;
        {let} :to_sweep = :to_sweep - 1;
    END IF;
{done};
