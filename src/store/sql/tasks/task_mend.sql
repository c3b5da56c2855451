-- Retries or discards the dead task at :only, or if that is empty up to 256 of those numbered above
-- :after. :number is the last of them.
IN BYTES :space, :name, :only;
IN NUMBER :discard, :after;
OUT NUMBER :format;
OUT TEXT :outcome;
OUT NUMBER :mended, :number;
VAR BYTES :path;
VAR NUMBER :most, :found;
{start}
{let} :outcome = 'ok';
{let} :mended = 0;
{let} :number = :after;
{let} :most = CASE WHEN LENGTH(:only) > 0 THEN 1 ELSE 256 END;
WHILE :mended < :most {do}
    {let} :path = NULL;
    IF :most = 1 THEN
        SELECT path, number INTO :path, :found FROM holdfast_tasks
            WHERE path = :only AND state + 0 = 3 {for_update};
    ELSE
-- The derived table is for MariaDB: see its macros.
        SELECT path, number INTO :path, :found FROM (SELECT path, number FROM {tasks_in_order}
            WHERE {this_queue} AND state = 3 AND due = 0 AND number > :number
            ORDER BY number LIMIT 1 {skip_locked}) AS dead;
    END IF;
    IF :path IS NULL THEN
        {let} :most = 0;
    ELSE
        IF :discard = 1 THEN
            DELETE FROM holdfast_tasks WHERE path = :path;
        ELSE
            UPDATE holdfast_tasks SET state = 0, returned = 1, attempts = 0 WHERE path = :path;
        END IF;
        {flush_file};
        {let} :mended = :mended + 1;
        {let} :number = :found;
    END IF;
{done};
IF :mended > 0 AND :discard = 0 THEN
    {wake_one}
END IF;
