-- Removes a claim if it still waits.
IN BYTES :space, :name;
IN NUMBER :bucket;
IN TEXT :id;
OUT NUMBER :format;
OUT TEXT :outcome;
{durable};
{enter}
{find_floor}
{find_mine}
{let} :outcome = 'ok';
IF :mine IS NOT NULL THEN
    DELETE FROM holdfast_claims WHERE {this_name} AND token = :mine AND granted IS NULL;
    {advance}
END IF;
