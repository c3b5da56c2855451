-- Changes a hold: its label if :relabel is 1, its lease if :lease is positive, and its mode to
-- shared with :seats if :shared is 1.
IN BYTES :space, :name;
IN NUMBER :bucket;
IN TEXT :id;
IN NUMBER :token, :lease, :shared, :seats, :relabel;
IN BYTES :label;
OUT NUMBER :format;
OUT TEXT :outcome;
-- :detail is the others' limit after 'mismatch'.
OUT NUMBER :detail;
VAR NUMBER :expires;
{durable};
{enter}
IF :shared = 1 THEN
-- This settles which waiters are alive, before their limit is compared.
    {find_floor}
    {advance}
END IF;
-- The row lock keeps a sweep from taking the claim before it is changed.
SELECT expires INTO :expires FROM holdfast_claims
    WHERE {this_name} AND token = :token AND id = :id AND granted IS NOT NULL AND revoked = 0
        AND expires + 0 > :now {for_update};
IF :expires IS NULL THEN
    {let} :outcome = 'lost';
    {return};
END IF;
IF :shared = 1 THEN
    SELECT MAX(seats) INTO :detail FROM holdfast_claims
        WHERE {this_name} AND token >= :token AND shared = 1 AND expires + 0 > :now;
    IF :detail <> :seats THEN
        {let} :outcome = 'mismatch';
        {return};
    END IF;
END IF;

UPDATE holdfast_claims SET renewed = :now,
        expires = CASE WHEN :lease > 0 THEN :now + :lease ELSE expires END,
        shared = CASE WHEN :shared = 1 THEN 1 ELSE shared END,
        seats = CASE WHEN :shared = 1 THEN :seats ELSE seats END,
        label = CASE WHEN :relabel = 1 THEN :label ELSE label END
    WHERE {this_name} AND token = :token;
IF :shared = 1 THEN
    {advance}
END IF;
{let} :outcome = 'ok';
