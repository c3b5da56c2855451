-- The rows of the collections whose names the caller adds, or one of NULLs. The caller also ends
-- the query.
{begin_read}
SELECT b.format, c.kind, c.number, c.name
    FROM (SELECT format FROM holdfast_buckets WHERE bucket = 0) AS b
    LEFT JOIN holdfast_collections AS c ON c.space = $1 AND c.name IN (
