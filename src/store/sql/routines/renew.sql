-- Extends a batch of holds. Each has 64 characters of :holds: its id (32), token (19), lease in
-- milliseconds (10) and the length of its name (3), which is the next in :names. Each gets a letter
-- of :outcome: extended, revoked or lost.
IN BYTES :space, :names;
IN TEXT :holds;
OUT NUMBER :format;
OUT TEXT :outcome;
VAR BYTES :name;
VAR TEXT :hold;
VAR NUMBER :at, :name_at, :token, :changed, :now;
{durable};
SELECT format INTO :format FROM holdfast_buckets WHERE bucket = 0;
{let} :now = {lease_clock};
{let} :outcome = '';
{let} :at = 1;
{let} :name_at = 1;
WHILE :format = 1 AND :at < LENGTH(:holds) {do}
-- MariaDB prints each variable into the statement that uses it, so only these two use the long ones.
    {let} :hold = SUBSTR(:holds, CAST(:at AS {int}), 64);
    {let} :name = SUBSTR(:names, CAST(:name_at AS {int}), CAST(SUBSTR(:hold, 62, 3) AS {int}));
    {let} :token = CAST(SUBSTR(:hold, 33, 19) AS {bigint});
    UPDATE holdfast_claims SET renewed = :now,
            expires = {greatest}(expires, :now + 1000 * CAST(SUBSTR(:hold, 52, 10) AS {bigint}))
        WHERE {this_name} AND token = :token AND id = SUBSTR(:hold, 1, 32)
            AND expires + 0 > :now AND revoked = 0;
    {count_changed};
    IF :changed = 1 THEN
        {let} :outcome = {concat}(:outcome, 'e');
    ELSE
        SELECT {concat}(:outcome, CASE WHEN COUNT(*) > 0 THEN 'r' ELSE 'l' END) INTO :outcome
            FROM holdfast_claims
            WHERE {this_name} AND token = :token AND id = SUBSTR(:hold, 1, 32)
                AND expires + 0 > :now AND revoked = 1;
    END IF;
    {let} :at = :at + 64;
    {let} :name_at = :name_at + LENGTH(:name);
{done};
