-- The claims of some names, with the columns of list.sql; or one row of NULLs. The caller adds the
-- names, and the order.
{begin_read}
SELECT b.format, c.name, {lease_clock}, c.token, c.id, c.shared, c.seats, c.granted, c.expires,
       c.revoked, c.host, c.pid, c.label
    FROM (SELECT format FROM holdfast_buckets WHERE bucket = 0) AS b
    LEFT JOIN holdfast_claims AS c ON c.space = $1 AND c.name IN (
