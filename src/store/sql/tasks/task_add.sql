-- Adds a task, unless the sender :id has already sent this :sequence or a later one. The sender's
-- row is locked first, so a request that is repeated waits for the original.
IN BYTES :space, :name, :path, :task, :value;
IN NUMBER :bucket, :size, :delay;
IN TEXT :id;
IN NUMBER :sequence, :remember, :sweep;
OUT NUMBER :format;
OUT TEXT :outcome;
VAR NUMBER :changed, :latest, :accepted;
{start}
-- Most adds leave `expires` alone, which spares its index.
UPDATE holdfast_task_clients SET sequence = :sequence, accepted = 1,
        expires = CASE WHEN expires < :wall + :remember THEN :wall + 2 * :remember ELSE expires END
    WHERE {this_sender} AND sequence < :sequence;
{count_changed};
IF :changed = 0 THEN
    {insert_new} INTO holdfast_task_clients (space, queue, idle, id, sequence, accepted, expires)
        VALUES (:space, :name, 0, :id, :sequence, 1, :wall + 2 * :remember){unless_present};
    {count_changed};
    IF :changed = 0 THEN
        SELECT sequence, accepted INTO :latest, :accepted FROM holdfast_task_clients
            WHERE {this_sender} {for_update};
-- The original may not have reached the disk or a replica. This write takes it there.
        UPDATE holdfast_task_clients SET sequence = {greatest}(sequence, :sequence),
                accepted = CASE WHEN :latest < :sequence THEN 1 ELSE accepted END,
                expires = {greatest}(expires + 1, :wall + :remember)
            WHERE {this_sender};
        IF :latest >= :sequence THEN
            {let} :outcome = CASE WHEN :latest = :sequence AND :accepted = 1 THEN 'ok'
                                  ELSE 'conflict' END;
            {flush_file};
            {return};
        END IF;
    END IF;
END IF;

{insert_task}
IF :changed = 0 THEN
    {end_earlier_boot}
    DELETE FROM holdfast_tasks WHERE path = :path
        AND (state + 0 = 3 OR (state + 0 = 2 AND last_attempt = 1 AND due + 0 <= :now));
    {insert_task}
END IF;
{flush_file};
IF :changed = 0 THEN
    {let} :outcome = 'conflict';
    UPDATE holdfast_task_clients SET accepted = 0 WHERE {this_sender};
ELSE
    {let} :outcome = 'ok';
    IF :delay < 1000000 THEN
        {wake_one}
    END IF;
END IF;
{sweep_clients}
