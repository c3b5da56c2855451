-- As claim.sql, for a claim with several permits: see store/seats.h. :tokens is the number of seats
-- and :ids has their ids. The results are about the last seat; it is 'lost' if only some are left.
-- If a :keyed claim finds a hold with another number of seats, that is the :detail of 'permits'.
IN BYTES :space, :name;
IN NUMBER :bucket;
IN TEXT :id;
IN NUMBER :place, :shared, :seats, :tokens, :lease, :wait_lease, :sweep;
IN BYTES :host, :label;
IN NUMBER :pid, :keyed;
IN TEXT :ids;
OUT NUMBER :format;
OUT TEXT :outcome;
OUT NUMBER :token, :lease_left, :blocker_left, :detail;
VAR NUMBER :queued, :writers, :their_limit, :soonest, :free, :wanted, :changed, :at;
{durable};
{enter}
-- On SQLite, advance.sql may see only the front of the queue, and here all of it counts.
SELECT MIN(expires + 0) INTO :soonest FROM holdfast_claims WHERE {this_name};
IF :soonest <= :now THEN
    DELETE FROM holdfast_claims WHERE {this_name} AND expires + 0 <= :now;
END IF;
{find_floor}
{advance}
{find_seats}

IF :found = 0 AND :place = 0 THEN
    SELECT COUNT(*), COUNT(CASE WHEN shared = 0 THEN 1 END),
           MAX(CASE WHEN shared = 1 THEN seats END)
        INTO :queued, :writers, :their_limit FROM holdfast_claims WHERE {this_name};
    {let} :free = CASE WHEN :writers = 0 THEN :seats - :queued ELSE 0 END;
    IF :their_limit <> :seats THEN
        {let} :outcome = 'mismatch';
        {let} :detail = :their_limit;
        {return};
    ELSEIF :free < :tokens AND :wait_lease = 0 THEN
        {lazy};
        {let} :outcome = 'busy';
        {return};
    END IF;
    {mint}
    {let} :first = :token;
    {let} :token = :first + :tokens - 1;
    {let} :seated = CASE WHEN :free < :tokens THEN :free ELSE :tokens END;
    {let} :expires = :now + CASE WHEN :seated = :tokens THEN :lease ELSE :wait_lease END;
    {let} :at = 0;
    WHILE :at < :tokens {do}
        INSERT INTO holdfast_claims (space, name, token, id, shared, seats, granted, renewed,
                                     expires, revoked, host, pid, label)
            VALUES (:space, :name, :first + :at, SUBSTR(:ids, CAST(32 * :at + 1 AS {int}), 32),
                    :shared, :seats, CASE WHEN :at < :seated THEN :now END, :now, :expires, 0,
                    :host, :pid, :label);
        {let} :at = :at + 1;
    {done};
ELSEIF :found <> :tokens OR :has_last = 0 OR :revoked = 1 THEN
    {let} :outcome = CASE WHEN :keyed = 1 AND :is_held = 1 AND :revoked = 0 THEN 'permits'
                          ELSE 'lost' END;
    {let} :detail = :found;
-- A break has removed seats that this waiter had reserved. Its withdrawal would spare the rest.
    IF :outcome = 'permits' AND :token = :place THEN
        {let} :outcome = 'lost';
        DELETE FROM holdfast_claims WHERE {this_name} AND token BETWEEN :first AND :token
            AND SUBSTR(id, 11) = SUBSTR(:id, 11);
        {advance}
    END IF;
    {return};
-- A waiter that polls writes only once some of its lease has gone.
ELSEIF :seated = :tokens OR 5 * (:expires - :now) < {fifths_left} * :wait_lease THEN
    {let} :wanted = :now + CASE WHEN :seated = :tokens THEN :lease ELSE :wait_lease END;
    {let} :expires = {greatest}(:expires, :wanted);
    UPDATE holdfast_claims SET renewed = :now, expires = {greatest}(expires, :wanted)
        WHERE {this_name} AND token BETWEEN :first AND :token;
    {count_changed};
-- A sweep does not lock the bucket, and may have taken a seat meanwhile.
    IF :changed <> :tokens THEN
        {let} :outcome = 'lost';
        {return};
    END IF;
END IF;

{let} :lease_left = :expires - :now;
IF :seated = :tokens THEN
    {let} :outcome = 'ok';
ELSE
    {let} :outcome = 'busy';
    SELECT MIN(expires) - :now, COUNT(*) + :tokens - 1 INTO :blocker_left, :detail
        FROM holdfast_claims WHERE {this_name} AND token < :first;
    {find_place}
END IF;
{sweep}
