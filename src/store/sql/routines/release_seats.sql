-- As release.sql, for a claim with :permits seats. It is 'lost' if any was gone or revoked.
-- :match is that of hfi_seats_match().
IN BYTES :space, :name;
IN NUMBER :bucket;
IN TEXT :id;
IN NUMBER :permits, :match;
OUT NUMBER :format;
OUT TEXT :outcome;
{lazy};
{enter}
{find_seats}
{let} :outcome = 'lost';
-- Any later claim with this id has higher tokens.
IF :found > 0 AND (:match < 0 OR :token <= :match OR (:match = 0 AND :is_held = 0)) THEN
    IF :found >= :permits AND :revoked = 0 AND :expires > :now THEN
        {let} :outcome = 'ok';
    END IF;
    DELETE FROM holdfast_claims WHERE {this_name} AND token BETWEEN :first AND :token
        AND SUBSTR(id, 11) = SUBSTR(:id, 11);
    {find_floor}
    {advance}
END IF;
