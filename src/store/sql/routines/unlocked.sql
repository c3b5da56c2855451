-- The ids of the claims whose rows nobody else has locked; or a NULL. The caller adds which claims,
-- and ends the subquery.
{begin_read}
SELECT b.format, free.id
    FROM (SELECT format FROM holdfast_buckets WHERE bucket = 0) AS b
    LEFT JOIN (SELECT c.id FROM holdfast_claims AS c WHERE
