-- The element of the list $2 that has $3 others before it, in the order $4; or a NULL.
{begin_read}
SELECT b.format, c.kind, (SELECT value FROM holdfast_elements WHERE collection = c.id AND place =
        (SELECT place FROM holdfast_elements
            WHERE collection = c.id AND place BETWEEN c.front AND c.back AND $3 < c.number
            ORDER BY place $4 LIMIT 1 OFFSET $3)), {not_killed}
    FROM holdfast_buckets AS b
    LEFT JOIN holdfast_collections AS c ON c.space = $1 AND c.name = $2
    WHERE b.bucket = 0
