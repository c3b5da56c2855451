-- How many tasks of the queue $1, $2 are stored in each state. Then come those whose time has run
-- out: the delayed, the running with attempts left, and the running without.
{begin_read}
SELECT b.format, kept.ready, kept.later, kept.held, kept.dead, kept.overdue, lost.again, lost.spent
    FROM holdfast_buckets AS b
    CROSS JOIN (SELECT COUNT(CASE WHEN state = 0 THEN 1 END) AS ready,
                       COUNT(CASE WHEN state = 1 THEN 1 END) AS later,
                       COUNT(CASE WHEN state = 2 THEN 1 END) AS held,
                       COUNT(CASE WHEN state = 3 THEN 1 END) AS dead,
                       COUNT(CASE WHEN state = 1 AND due <= (SELECT {wall_clock}) THEN 1 END)
                           AS overdue
                    FROM {tasks_in_order} WHERE space = $1 AND queue = $2) AS kept
    CROSS JOIN (SELECT COUNT(CASE WHEN last_attempt = 0 THEN 1 END) AS again,
                       COUNT(CASE WHEN last_attempt = 1 THEN 1 END) AS spent
                    FROM {tasks_in_order} WHERE space = $1 AND queue = $2 AND state = 2
                        AND (due <= (SELECT {lease_clock}){or_earlier_boot})) AS lost
    WHERE b.bucket = 0
