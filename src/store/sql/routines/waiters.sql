-- Queues, read without a lock; or one row of NULLs. Only a claim that waits has its id. The caller
-- adds which names, and the order.
{begin_read}
SELECT b.format, c.name, c.token, CASE WHEN c.granted IS NULL THEN c.id END, c.shared,
       c.expires - {lease_clock}
    FROM (SELECT format FROM holdfast_buckets WHERE bucket = 0) AS b
    LEFT JOIN holdfast_claims AS c ON
