-- Sums up the seats of the claim :id. Their tokens run from :first to :token. :has_last and
-- :is_held are 1 if the last seat is there, and granted.
VAR NUMBER :found, :seated, :revoked, :first, :token, :expires, :has_last, :is_held;
SELECT COUNT(*), COUNT(granted), MAX(revoked), MIN(token), MAX(token), MIN(expires),
       COUNT(CASE WHEN id = :id THEN 1 END), COUNT(CASE WHEN id = :id THEN granted END)
    INTO :found, :seated, :revoked, :first, :token, :expires, :has_last, :is_held
    FROM holdfast_claims WHERE {this_name} AND SUBSTR(id, 11) = SUBSTR(:id, 11);
