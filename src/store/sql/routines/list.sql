-- The claims, expired ones included, of the first $4 names from $2 up to but not including $3.
SELECT b.format, page.name, {lease_clock}, c.token, c.id, c.shared, c.seats, c.granted, c.expires,
       c.revoked, c.host, c.pid, c.label
    FROM holdfast_buckets AS b
    LEFT JOIN (SELECT DISTINCT name FROM holdfast_claims
                   WHERE space = $1 AND name >= $2 AND name < $3 ORDER BY name LIMIT $4) AS page
        ON 1 = 1
    LEFT JOIN holdfast_claims AS c ON c.space = $1 AND c.name = page.name
    WHERE b.bucket = 0
    ORDER BY page.name, c.token
