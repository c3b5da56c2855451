-- Queues a claim, or finds it in the queue and restarts its lease. A try has a :wait_lease of 0.
-- The token is minted on arrival, so it is also the claim's place in the queue.
IN BYTES :space, :name;
IN NUMBER :bucket;
IN TEXT :id;
IN NUMBER :shared, :seats, :tokens, :lease, :wait_lease, :sweep;
IN BYTES :host, :label;
IN NUMBER :pid;
OUT NUMBER :format;
OUT TEXT :outcome;
-- :detail is the others' limit after 'mismatch', and otherwise the number of claims ahead.
OUT NUMBER :token, :lease_left, :blocker_left, :detail;
VAR NUMBER :granted, :revoked, :expires;
{durable};
{enter}
{settle}
IF :mine IS NOT NULL THEN
-- The row lock keeps a sweep from taking the claim before it is extended.
    SELECT token, granted, revoked, expires INTO :token, :granted, :revoked, :expires
        FROM holdfast_claims WHERE {this_name} AND token = :mine {for_update};
END IF;

IF :revoked = 1 THEN
    {let} :outcome = 'lost';
    {return};
ELSEIF :token IS NULL THEN
    IF :shared = 1 AND :their_seats <> :seats THEN
        {let} :outcome = 'mismatch';
        {let} :detail = :their_seats;
        {return};
    ELSEIF :claims = 0
        OR (:shared = 1 AND :barrier IS NULL AND (:seats = 0 OR :claims < :seats)) THEN
        {let} :granted = :now;
    ELSEIF :wait_lease = 0 THEN
        {lazy};
        {let} :outcome = 'busy';
        {return};
    END IF;
    {mint}
    {let} :expires = :now + CASE WHEN :granted IS NULL THEN :wait_lease ELSE :lease END;
    INSERT INTO holdfast_claims
        (space, name, token, id, shared, seats, granted, renewed, expires, revoked, host, pid, label)
        VALUES (:space, :name, :token, :id, :shared, :seats, :granted, :now, :expires, 0, :host,
                :pid, :label);
-- A waiter that polls writes only once a tenth of its lease has gone.
ELSEIF :granted IS NOT NULL OR 10 * (:expires - :now) < 9 * :wait_lease THEN
    {let} :expires = {greatest}(:expires,
        :now + CASE WHEN :granted IS NULL THEN :wait_lease ELSE :lease END);
    UPDATE holdfast_claims SET renewed = :now, expires = :expires
        WHERE {this_name} AND token = :token;
ELSE
    {lazy};
END IF;

{let} :lease_left = :expires - :now;
IF :granted IS NULL THEN
    {let} :outcome = 'busy';
    SELECT MIN(expires) - :now, COUNT(*) INTO :blocker_left, :detail FROM holdfast_claims
        WHERE {this_name} AND token < :token;
ELSE
    {let} :outcome = 'ok';
END IF;
{sweep}
