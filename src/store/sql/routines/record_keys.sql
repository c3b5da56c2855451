-- The first $4 keys of records from $2 up to but not including $3; or a NULL.
{begin_read}
SELECT b.format, page.name
    FROM holdfast_buckets AS b
    LEFT JOIN (SELECT name FROM holdfast_records
                   WHERE space = $1 AND name >= $2 AND name < $3 ORDER BY name LIMIT $4) AS page
        ON 1 = 1
    WHERE b.bucket = 0
    ORDER BY page.name
