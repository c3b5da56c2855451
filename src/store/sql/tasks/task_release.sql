-- Ends the live delivery of the claim :id as :ending, an enum hfi_task_outcome, says. A :number of 0
-- withdraws a claim that has heard no grant.
IN BYTES :space, :name;
IN TEXT :id;
IN NUMBER :number, :ending, :delay;
IN BYTES :reason;
OUT NUMBER :format;
OUT TEXT :outcome;
VAR NUMBER :changed;
{start}
IF :ending = 1 THEN
    DELETE FROM holdfast_tasks WHERE {this_delivery};
    {count_changed};
ELSEIF :ending = 0 THEN
    UPDATE holdfast_tasks
        SET state = 0, due = 0, claim = NULL, returned = 1, attempts = attempts - 1
        WHERE {this_delivery};
    {count_changed};
ELSE
    UPDATE holdfast_tasks
        SET state = CASE WHEN last_attempt = 1 THEN 3 WHEN :delay > 0 THEN 1 ELSE 0 END,
            due = CASE WHEN last_attempt = 0 AND :delay > 0 THEN :wall + :delay ELSE 0 END,
            returned = CASE WHEN last_attempt = 0 AND :delay = 0 THEN 1 ELSE 0 END,
            claim = NULL, reason = :reason
        WHERE {this_delivery};
    {count_changed};
END IF;
IF :changed > 0 THEN
    {let} :outcome = 'ok';
    {flush_file};
ELSE
    {let} :outcome = 'lost';
    {lazy};
END IF;
IF :number = 0 THEN
    DELETE FROM holdfast_task_clients WHERE {this_sleeper};
    {pass_on}
ELSEIF :changed > 0 AND :ending <> 1 AND :delay < 1000000 THEN
    {wake_one}
END IF;
