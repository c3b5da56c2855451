-- The queue of each of the first $4 tasks whose queues are from $2 up to but not including $3; or a
-- NULL. With DISTINCT, a page would read every task of its queues.
{begin_read}
SELECT b.format, page.queue
    FROM holdfast_buckets AS b
    LEFT JOIN (SELECT queue FROM {tasks_in_order}
                   WHERE space = $1 AND queue >= $2 AND queue < $3 ORDER BY queue LIMIT $4) AS page
        ON 1 = 1
    WHERE b.bucket = 0
    ORDER BY page.queue
