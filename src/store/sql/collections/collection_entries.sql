-- Up to $4 entries of the set or map with the id $1, after the digest $2 and the slot $3; or one
-- row of NULLs.
{begin_read}
SELECT b.format, page.digest, page.slot, page.entry_key, page.value
    FROM holdfast_buckets AS b
    LEFT JOIN (SELECT digest, slot, entry_key, value FROM holdfast_entries
                   WHERE collection = $1 AND digest >= $2 AND (digest > $2 OR slot > $3)
                   ORDER BY digest, slot LIMIT $4) AS page
        ON 1 = 1
    WHERE b.bucket = 0
    ORDER BY page.digest, page.slot
