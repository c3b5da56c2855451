-- The server's id, and the schema where a role with every right would find holdfast's tables on
-- this search_path, or else create them. The server itself passes over a schema that the role may
-- not use, so the path is parsed here. The id changes with that schema too. Last come the standbys
-- that a commit waits for.
SELECT {server} + COALESCE(CAST(home.oid AS BIGINT), 0),
       quote_ident(home.name), quote_ident(current_user),
       CASE WHEN home.name = 'pg_temp' THEN 'temporary'
            WHEN NOT has_schema_privilege(home.oid, 'USAGE') THEN 'forbidden' END,
       NULLIF(current_setting('synchronous_standby_names', true), '')
    FROM (SELECT) AS always LEFT JOIN (
        SELECT n.oid, asked.name
            FROM regexp_matches(current_setting('search_path'),
                                '"((?:[^"]|"")*)"|([^",[:space:]][^,[:space:]]*)', 'g')
                     WITH ORDINALITY AS path (word, place)
            CROSS JOIN CAST(COALESCE(NULLIF(COALESCE(replace(word[1], '""', '"'),
                                                     lower(word[2] COLLATE "C")), '$user'),
                                     CAST(current_user AS TEXT)) AS NAME) AS asked (name)
            CROSS JOIN CAST(to_regnamespace(quote_ident(asked.name)) AS OID) AS n (oid)
            WHERE n.oid IS NOT NULL OR asked.name = 'pg_temp'
            ORDER BY NOT {has_tables}, place
            LIMIT 1) AS home ON true
