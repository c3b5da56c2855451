-- Ends the live delivery of the claim :id as :ending, an enum hfi_task_outcome, says. A :number of 0
-- withdraws a claim that has heard no grant.
IN BYTES :space, :name;
IN TEXT :id;
IN NUMBER :number, :ending, :delay;
IN BYTES :reason;
OUT NUMBER :format;
OUT TEXT :outcome;
VAR NUMBER :changed, :now;
-- A withdrawal waits for a take of this claim that is still running, to put back what that takes.
IF :number = 0 THEN
    {lock_claim}
END IF;
-- A finish skips the check of the format, since its delivery was made under this one.
IF :ending = 1 THEN
    {let} :now = {lease_clock};
    DELETE FROM holdfast_tasks WHERE {this_delivery};
    {count_changed};
    IF :changed > 0 THEN
        {let} :format = 1;
        {let} :outcome = 'ok';
        {flush_file};
        {return};
    END IF;
END IF;
{start}
IF :ending = 0 THEN
    UPDATE holdfast_tasks
        SET state = 0, due = 0, claim = NULL, returned = 1, attempts = attempts - 1
        WHERE {this_delivery};
    {count_changed};
ELSEIF :ending > 1 THEN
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
ELSEIF :number > 0 THEN
-- This may repeat a request that has not reached the disk or a replica. A write takes it there, and
-- skipping a token does no harm.
    {let} :outcome = 'lost';
    UPDATE holdfast_buckets SET counter = counter + 1 WHERE bucket = 0;
    {flush_file};
ELSE
    {let} :outcome = 'lost';
    {lazy};
END IF;
IF :number = 0 THEN
    DELETE FROM holdfast_task_clients WHERE {this_sleeper};
    {pass_on}
ELSEIF :changed > 0 AND :delay < 1000000 THEN
    {wake_one}
END IF;
