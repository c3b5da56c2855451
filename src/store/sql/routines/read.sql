-- A record, or NULLs.
SELECT b.format, r.version, r.fence, r.value
    FROM holdfast_buckets AS b
    LEFT JOIN holdfast_records AS r ON r.space = $1 AND r.name = $2
    WHERE b.bucket = 0
