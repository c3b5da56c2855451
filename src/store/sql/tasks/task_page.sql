-- Up to 256 tasks of the queue $1, $2 in the state $3 that follow the one due at $4 with the number
-- $5; or one row of NULLs. Two ranges are read, since not every planner makes one of a row value.
{begin_read}
SELECT b.format, (SELECT {wall_clock}), (SELECT {lease_clock}), page.*
    FROM holdfast_buckets AS b
    LEFT JOIN (
        SELECT * FROM (SELECT number, due, id, size, attempts, added, reason, host, pid, label, token
                           FROM {tasks_in_order}
                           WHERE space = $1 AND queue = $2 AND state = $3 AND due = $4
                               AND number > $5 ORDER BY number LIMIT 256) AS tied
        UNION ALL
        SELECT * FROM (SELECT number, due, id, size, attempts, added, reason, host, pid, label, token
                           FROM {tasks_in_order}
                           WHERE space = $1 AND queue = $2 AND state = $3 AND due > $4
                           ORDER BY due, number LIMIT 256) AS later) AS page ON 1 = 1
    WHERE b.bucket = 0
    ORDER BY page.due, page.number LIMIT 256
