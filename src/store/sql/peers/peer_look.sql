-- The clocks, and a page of the rows that {which} picks; or NULLs in place of a row.
SELECT {utc}, {now}, CASE WHEN {writable} THEN 1 ELSE 0 END,
       page.stored_key, page.stored_owner, page.ends, page.since
    FROM (SELECT 1 AS one) AS one_row
    LEFT JOIN (SELECT {key_column} AS stored_key, {owner_column} AS stored_owner, {ends} AS ends,
                      {since_us} AS since
                   FROM {table} WHERE {which} ORDER BY {key_column} LIMIT 500 {locking}) AS page
        ON 1 = 1
    ORDER BY page.stored_key
