-- Does :action to the entry of a set or map: 'put', 'put_new' or 'remove'. :result is 1 if the key
-- is new.
{common_inputs}
IN BYTES :entry_key;
IN NUMBER :digest;
IN BYTES :value;
{open}
VAR NUMBER :slot;
SELECT slot INTO :slot FROM holdfast_entries WHERE {same_digest} AND entry_key = :entry_key;
{let} :result = 0;
IF :action = 'remove' THEN
    IF :slot IS NULL THEN
        {return};
    END IF;
    DELETE FROM holdfast_entries WHERE {same_digest} AND slot = :slot;
    {let} :total = :total - 1;
ELSEIF :slot IS NULL THEN
    SELECT COALESCE(MAX(slot) + 1, 0) INTO :slot FROM holdfast_entries WHERE {same_digest};
    INSERT INTO holdfast_entries (collection, digest, slot, entry_key, value)
        VALUES (:id, :digest, :slot, :entry_key, :value);
    {let} :total = :total + 1;
    {let} :result = 1;
ELSEIF :action = 'put_new' THEN
    {let} :outcome = 'conflict';
    {return};
ELSEIF :kind = 'map' THEN
    UPDATE holdfast_entries SET value = :value WHERE {same_digest} AND slot = :slot;
END IF;
{save}
