-- The row of the collection $2, or NULLs.
{begin_read}
SELECT b.format, c.kind, c.number, c.id, c.front
    FROM holdfast_buckets AS b
    LEFT JOIN holdfast_collections AS c ON c.space = $1 AND c.name = $2
    WHERE b.bucket = 0
