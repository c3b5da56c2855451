-- Extends a batch of holds. Each has 64 characters of :holds: its id (32), token (19), lease in
-- milliseconds (10) and the length of its name (3), which is the next in :names. Each gets a letter
-- of :outcome: extended, revoked or lost.
IN BYTES :space, :names;
IN TEXT :holds;
OUT NUMBER :format;
OUT TEXT :outcome;
VAR BYTES :name;
VAR NUMBER :at, :name_at, :token, :revoked, :now;
{durable};
SELECT format INTO :format FROM holdfast_buckets WHERE bucket = 0;
{let} :outcome = '';
{let} :at = 0;
{let} :name_at = 1;
WHILE :format = 1 AND :at < LENGTH(:holds) {do}
    {let} :name = SUBSTR(:names, CAST(:name_at AS {int}),
        CAST(SUBSTR(:holds, CAST(:at + 62 AS {int}), 3) AS {int}));
    {let} :token = CAST(SUBSTR(:holds, CAST(:at + 33 AS {int}), 19) AS {bigint});
    {let} :now = {lease_clock};
    {let} :revoked = NULL;
    SELECT revoked INTO :revoked FROM holdfast_claims
        WHERE {this_name} AND token = :token AND expires + 0 > :now
            AND id = SUBSTR(:holds, CAST(:at + 1 AS {int}), 32) {for_update};
    IF :revoked = 0 THEN
        UPDATE holdfast_claims SET renewed = :now, expires = {greatest}(expires,
                :now + 1000 * CAST(SUBSTR(:holds, CAST(:at + 52 AS {int}), 10) AS {bigint}))
            WHERE {this_name} AND token = :token;
    END IF;
    {let} :outcome = {concat}(:outcome, CASE :revoked WHEN 0 THEN 'e' WHEN 1 THEN 'r' ELSE 'l' END);
    {let} :at = :at + 64;
    {let} :name_at = :name_at + LENGTH(:name);
{done};
