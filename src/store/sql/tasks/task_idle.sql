-- The end of a take that found no task: makes the claim idle, and says when it should ask again.
VAR NUMBER :expires, :quiet, :ready, :horizon;
{let} :quiet = 1;
IF :idle_lease > 0 THEN
    SELECT expires INTO :expires FROM holdfast_task_clients WHERE {this_sleeper};
    IF :expires IS NULL THEN
        {insert_new} INTO holdfast_task_clients
                (space, queue, idle, id, sequence, accepted, expires)
            VALUES (:space, :name, 1, :id, 0, 0, :wall + :idle_lease){unless_present};
    ELSEIF 2 * (:expires - :wall) < :idle_lease THEN
        UPDATE holdfast_task_clients SET expires = :wall + :idle_lease WHERE {this_sleeper};
    END IF;
    {test_quiet};
END IF;
-- The claim asks each second anyway, so only draining looks far ahead. One statement sees a task
-- that is changing state in one state or the other.
{let} :horizon = CASE WHEN :drain = 1 THEN 4000000000000000000 ELSE 2000000 END;
SELECT ({first_ready}),
       (SELECT due - :now FROM {tasks_in_order} WHERE {this_queue} AND state = 2
            AND due BETWEEN 0 AND :now + :horizon ORDER BY due LIMIT 1),
       (SELECT due - :wall FROM {tasks_in_order} WHERE {this_queue} AND state = 1
            AND due BETWEEN 0 AND :wall + :horizon ORDER BY due LIMIT 1)
    INTO :ready, :first_lease, :first_delay{from_one_row};
{let} :next_due = {earlier_timer};
IF :drain = 1 AND :ready IS NULL AND :next_due IS NULL THEN
    {let} :outcome = 'absent';
    DELETE FROM holdfast_task_clients WHERE {this_sleeper};
ELSEIF :settled >= 256 THEN
    {let} :outcome = 'behind';
ELSEIF :ready IS NOT NULL OR :quiet = 0 OR :next_due <= 0 THEN
    {let} :outcome = 'unsure';
ELSE
    {let} :outcome = 'busy';
END IF;
