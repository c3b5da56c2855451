-- Deletes up to :sweep expired claims of any name. It holds none of their buckets, so it never
-- waits for a row; their waiters look again by themselves when a blocker is due to expire.
VAR BYTES :old_space, :old_name;
VAR NUMBER :old_token, :to_sweep;
{let} :to_sweep = :sweep;
WHILE :to_sweep > 0 {do}
    {let} :old_token = NULL;
    SELECT space, name, token INTO :old_space, :old_name, :old_token FROM holdfast_claims
        WHERE expires <= :now ORDER BY expires LIMIT 1 {skip_locked};
    IF :old_token IS NULL THEN
        {let} :to_sweep = 0;
    ELSE
        DELETE FROM holdfast_claims
            WHERE space = :old_space AND name = :old_name AND token = :old_token;
        {let} :to_sweep = :to_sweep - 1;
    END IF;
{done};
