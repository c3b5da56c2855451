-- Sums up the seats of the claim :id. Their tokens run from :first to :token.
VAR NUMBER :found, :seated, :revoked, :first, :token, :expires, :is_held;
SELECT COUNT(*), COUNT(granted), MAX(revoked), MIN(token), MAX(token), MIN(expires),
       COUNT(CASE WHEN id = :id THEN granted END)
    INTO :found, :seated, :revoked, :first, :token, :expires, :is_held
    FROM holdfast_claims WHERE {this_name} AND SUBSTR(id, 11) = SUBSTR(:id, 11);
