-- When a claim was granted, or NULL.
SELECT b.format, c.granted
    FROM holdfast_buckets AS b
    LEFT JOIN holdfast_claims AS c ON c.space = $1 AND c.name = $2 AND c.token = $3
    WHERE b.bucket = 0
