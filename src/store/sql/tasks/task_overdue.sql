-- Moves tasks whose time has run out from the state :timed to the next, starting with those due at
-- :from and ending at :until. It counts them in :settled, and stops at 256.
VAR BYTES :overdue;
VAR NUMBER :batch_end;
{let} :batch_end = :settled + 256;
WHILE :from IS NOT NULL AND :settled < :batch_end {do}
    {let} :overdue = NULL;
-- The range is read without locks, since MySQL would also lock the first row after it.
    SELECT (SELECT due FROM {tasks_in_order} WHERE {this_queue} AND state = :timed
                AND due BETWEEN :from AND :until ORDER BY due LIMIT 1) INTO :from{from_one_row};
    IF :from IS NOT NULL THEN
        SELECT path INTO :overdue FROM {tasks_in_order}
            WHERE {this_queue} AND state = :timed AND due = :from
            ORDER BY number LIMIT 1 {skip_locked};
    END IF;
    IF :overdue IS NULL THEN
        {let} :from = :from + 1;
    ELSE
        UPDATE holdfast_tasks SET state = 3 * last_attempt, returned = 1 - last_attempt, due = 0,
                claim = NULL, reason = CASE WHEN :timed = 1 THEN reason END
            WHERE path = :overdue;
        {let} :settled = :settled + 1;
    END IF;
{done};
