-- Wakes one idle claim, which is then no longer idle. Nothing that could wait may follow this.
VAR TEXT :sleeper;
{announce_work};
SELECT id INTO :sleeper FROM holdfast_task_clients
    WHERE {this_queue} AND idle = 1 AND expires + 0 > :wall ORDER BY id LIMIT 1 {skip_locked};
IF :sleeper IS NOT NULL THEN
    DELETE FROM holdfast_task_clients WHERE {this_queue} AND idle = 1 AND id = :sleeper;
    {wake_sleeper};
END IF;
