-- The value in the set or map $2 of the key $4, whose digest is $3; or a NULL.
{begin_read}
SELECT b.format, c.kind, (SELECT value FROM holdfast_entries
        WHERE collection = c.id AND digest = $3 AND entry_key = $4), {not_killed}
    FROM holdfast_buckets AS b
    LEFT JOIN holdfast_collections AS c ON c.space = $1 AND c.name = $2
    WHERE b.bucket = 0
