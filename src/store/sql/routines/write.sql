-- Checks and remembers a record's fence, and then does :action: 'put', 'delete' or 'fence', which
-- is nothing more. The new version is :token.
IN BYTES :space, :name;
IN NUMBER :bucket;
IN TEXT :action;
IN BYTES :value;
IN NUMBER :expected, :fence;
OUT NUMBER :format;
OUT TEXT :outcome;
OUT NUMBER :token;
VAR NUMBER :version, :seen, :tokens;
{durable};
{enter}
SELECT version, fence INTO :version, :seen FROM holdfast_records WHERE {this_name};
IF :fence > 0 AND :fence < :seen THEN
    {let} :outcome = 'fenced';
    {return};
END IF;
{let} :outcome = CASE WHEN :expected >= 0 AND :expected <> COALESCE(:version, 0) THEN 'conflict'
                      WHEN :action = 'delete' AND COALESCE(:version, 0) = 0 THEN 'absent'
                      ELSE 'ok' END;

IF :outcome = 'ok' AND :action = 'put' THEN
    {let} :tokens = 1;
    {mint}
    IF :seen IS NULL THEN
        INSERT INTO holdfast_records (space, name, version, fence, value)
            VALUES (:space, :name, :token, :fence, :value);
    ELSE
        UPDATE holdfast_records
            SET version = :token, fence = {greatest}(fence, :fence), value = :value
            WHERE {this_name};
    END IF;
ELSEIF :outcome = 'ok' AND :action = 'delete' THEN
    IF :fence = 0 AND :seen = 0 THEN
        DELETE FROM holdfast_records WHERE {this_name};
    ELSE
        UPDATE holdfast_records SET version = 0, fence = {greatest}(fence, :fence), value = NULL
            WHERE {this_name};
    END IF;
    {flush_file};
ELSEIF :fence > COALESCE(:seen, 0) THEN
    IF :seen IS NULL THEN
        INSERT INTO holdfast_records (space, name, version, fence)
            VALUES (:space, :name, 0, :fence);
    ELSE
        UPDATE holdfast_records SET fence = :fence WHERE {this_name};
    END IF;
    {flush_file};
ELSE
    {lazy};
END IF;
