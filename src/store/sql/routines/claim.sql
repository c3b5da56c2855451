-- Queues a claim, or finds it in the queue and restarts its lease. A try has a :wait_lease of 0.
-- The token is minted on arrival, so it is also the claim's :place in the queue, which is 0 until
-- the client has heard it.
IN BYTES :space, :name;
IN NUMBER :bucket;
IN TEXT :id;
IN NUMBER :place, :shared, :seats, :tokens, :lease, :wait_lease, :sweep;
IN BYTES :host, :label;
IN NUMBER :pid;
OUT NUMBER :format;
OUT TEXT :outcome;
-- :detail is the others' limit after 'mismatch', and otherwise the number of claims ahead.
OUT NUMBER :token, :lease_left, :blocker_left, :detail;
VAR NUMBER :granted, :revoked, :expires, :claims;
{durable};
IF :place > 0 THEN
    {peek}
END IF;
{enter}
-- Most names have no queue, and this costs less than a survey.
{find_any};
IF :claims IS NULL THEN
    {let} :claims = 0;
ELSE
    {find_floor}
    {advance}
    {look_behind}
END IF;
IF :mine IS NOT NULL THEN
-- The row lock keeps a sweep from taking the claim before it is extended.
    SELECT token, granted, revoked, expires INTO :token, :granted, :revoked, :expires
        FROM holdfast_claims WHERE {this_name} AND token = :mine {for_update};
END IF;

-- A claim that had a place and is gone stays gone: this request may be later than its withdrawal.
IF :revoked = 1 OR (:token IS NULL AND :place > 0) THEN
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
ELSE
    {let} :expires = {greatest}(:expires,
        :now + CASE WHEN :granted IS NULL THEN :wait_lease ELSE :lease END);
    UPDATE holdfast_claims SET renewed = :now, expires = :expires
        WHERE {this_name} AND token = :token;
END IF;

{let} :lease_left = :expires - :now;
IF :granted IS NULL THEN
    {let} :outcome = 'busy';
    SELECT MIN(expires) - :now, COUNT(*) INTO :blocker_left, :detail FROM holdfast_claims
        WHERE {queue} AND token < :token;
    {find_place}
ELSE
    {let} :outcome = 'ok';
END IF;
{sweep}
