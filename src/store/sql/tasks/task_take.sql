-- Finds the live delivery of the claim :id, or else gives it the oldest ready task.
--
-- A claim that gets none stays idle for :idle_lease, if that is positive. :was_idle says that it may
-- have a row for that. :floor and :since are from a cursor, or 0: see cursor.h.
IN BYTES :space, :name;
IN TEXT :id;
IN NUMBER :lease, :attempts, :drain, :idle_lease, :was_idle, :floor, :since, :sweep;
IN BYTES :host, :label;
IN NUMBER :pid;
OUT NUMBER :format;
-- There are two outcomes besides the usual ones. 'unsure' is as 'busy', but no wake-up may come.
-- After 'behind', more is overdue than one call settles.
OUT TEXT :outcome;
OUT NUMBER :token, :number, :attempt, :size;
-- A long value is left out, so that the commit never waits for the client to read.
OUT BYTES :task, :value;
-- Nothing was overdue before :caught_up. :next_due is how soon a delay or lease will run out.
OUT NUMBER :caught_up, :next_due;
VAR BYTES :path;
VAR NUMBER :now, :wall, :first_lease, :first_delay, :lowest, :settled, :bucket;
{gives_bytes};
-- A request that is repeated waits for the original, since it cannot see what that has taken so far.
{lock_claim}
{let} :now = {lease_clock};
{let} :wall = {wall_clock};
{end_earlier_boot}
SELECT format,
       (SELECT path FROM holdfast_tasks WHERE claim = :id AND due + 0 > :now LIMIT 1),
       (SELECT due FROM {tasks_in_order} WHERE {this_queue} AND state = 2
            AND due BETWEEN :since AND :now ORDER BY due LIMIT 1),
       (SELECT due FROM {tasks_in_order} WHERE {this_queue} AND state = 1
            AND due BETWEEN :since AND :wall ORDER BY due LIMIT 1),
       {lowest_ready}
    INTO :format, :path, :first_lease, :first_delay, :lowest
    FROM holdfast_buckets WHERE {first_bucket};
IF :format IS NULL OR :format <> 1 THEN
    {return};
END IF;

IF :path IS NOT NULL THEN
    SELECT number, attempts, size, id, {short_value}, token
        INTO :number, :attempt, :size, :task, :value, :token
        FROM holdfast_tasks
        WHERE path = :path AND claim = :id {for_update};
    IF :number IS NOT NULL THEN
        UPDATE holdfast_tasks SET renewed = :now, due = {greatest}(due, :now + :lease)
            WHERE path = :path;
        {flush_file};
        {let} :outcome = 'ok';
        {return};
    END IF;
END IF;

{let} :settled = 0;
IF :first_lease IS NULL AND :first_delay IS NULL THEN
    {let} :caught_up = :now;
ELSE
    {let} :caught_up = {earlier_timer};
    {advance_tasks}
    SELECT {lowest_ready} INTO :lowest;
END IF;

SELECT number, attempts + 1, size, id, {short_value}, token, path, bucket
    INTO :number, :attempt, :size, :task, :value, :token, :path, :bucket
    FROM {tasks_in_order} WHERE {this_queue} AND state = 0 AND due = 0{from_lowest}
    ORDER BY number LIMIT 1 {skip_locked};
IF :number IS NULL THEN
    {lazy};
    {stay_idle}
ELSE
-- The bucket is that of the task's id, so tokens go on rising if the id is finished and added again.
    UPDATE holdfast_buckets SET counter = {greatest}(counter + 1, :token + 1, {wall_clock})
        WHERE bucket = :bucket{counter_into_token};
-- The lease starts after that wait for the bucket, which could have used it up.
    {let} :now = {lease_clock};
    UPDATE holdfast_tasks SET state = 2, due = :now + :lease, renewed = :now, returned = 0,
            attempts = :attempt, last_attempt = CASE WHEN :attempt >= :attempts THEN 1 ELSE 0 END,
            claim = :id, token = :token, host = :host, pid = :pid, label = :label
        WHERE path = :path;
    {flush_file};
    {let} :outcome = 'ok';
    IF :was_idle = 1 THEN
        DELETE FROM holdfast_task_clients WHERE {this_sleeper};
    END IF;
-- Whatever makes many tasks ready wakes one claim, and each wakes the next.
    IF :was_idle = 1 OR :settled > 1 THEN
        {pass_on}
    END IF;
END IF;
{sweep_clients}
