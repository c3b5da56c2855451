-- Up to $4 elements of the list with the id $1, after the place $2 and $3 more elements; or one row
-- of NULLs. The columns are those of collection_entries.sql.
{begin_read}
SELECT b.format, page.place, 0, page.value, NULL
    FROM holdfast_buckets AS b
    LEFT JOIN (SELECT place, value FROM holdfast_elements
                   WHERE collection = $1 AND place > $2 ORDER BY place LIMIT $4 OFFSET $3) AS page
        ON 1 = 1
    WHERE b.bucket = 0
    ORDER BY page.place
