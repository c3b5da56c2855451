-- Finds what a claim needs to know, if the survey of the front did not show it.
-- Another client may have sent a keyed claim: see HFI_KEYED_PREFIX.
IF :mine IS NULL AND (:place > 0 OR holdfast_claim_failed() OR SUBSTR(:id, 1, 8) = '00000000') THEN
    SELECT token INTO :mine FROM holdfast_claims
        WHERE {this_name} AND token >= :place AND id = :id ORDER BY token LIMIT 1;
    DELETE FROM holdfast_claims WHERE {this_name} AND token = :mine AND expires + 0 <= :now;
END IF;
IF :shared = 1 AND :their_seats IS NULL AND :place = 0 THEN
    SELECT seats INTO :their_seats FROM holdfast_claims WHERE {live} AND shared = 1 LIMIT 1;
END IF;
