-- The value of the task that the claim $1 holds with the token $2, or NULL.
{begin_read}
SELECT b.format, t.value
    FROM holdfast_buckets AS b
    LEFT JOIN holdfast_tasks AS t ON t.claim = '$1' AND t.token = $2
    WHERE b.bucket = 0
