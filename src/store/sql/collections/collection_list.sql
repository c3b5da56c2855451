-- Does :action to a list: 'append' or 'remove' with :value, 'insert' or 'set' with :value at
-- :index, or 'remove_at' or 'pop' at :index. A pop gives the :element.
{common_inputs}
IN BYTES :value;
IN NUMBER :digest, :index;
{open}
VAR NUMBER :ahead, :behind, :place;
{let} :ahead = CASE WHEN :action = 'append' THEN :total
                    WHEN :index < 0 THEN :index + :total ELSE :index END;

-- Find the :place of the element, if there is one. The search starts from the nearer end. The
-- derived tables are for MariaDB: see its macros.
IF :action = 'remove' THEN
    SELECT place INTO :place FROM (SELECT place FROM holdfast_elements
        WHERE {within_ends} AND digest = :digest AND value = :value
        ORDER BY place LIMIT 1) AS hit;
ELSEIF :ahead >= 0 AND :ahead < :total THEN
    {let} :behind = :total - 1 - :ahead;
    IF :ahead <= :behind THEN
        SELECT place INTO :place FROM (SELECT place FROM holdfast_elements
            WHERE {within_ends} ORDER BY place LIMIT 1 OFFSET :ahead) AS hit;
    ELSE
        SELECT place INTO :place FROM (SELECT place FROM holdfast_elements
            WHERE {within_ends} ORDER BY place DESC LIMIT 1 OFFSET :behind) AS hit;
    END IF;
END IF;

IF :action IN ('append', 'insert') THEN
    IF :total = 0 THEN
        {let} :place = 0;
    ELSEIF :ahead = :total THEN
        {let} :back = :back + {spacing};
        {let} :place = :back;
    ELSEIF :ahead = 0 THEN
        {let} :front = :front - {spacing};
        {let} :place = :front;
    ELSEIF :place IS NULL THEN
        {return};
    ELSE
        {make_room}
    END IF;
    INSERT INTO holdfast_elements (collection, place, digest, value)
        VALUES (:id, :place, :digest, :value);
    {let} :total = :total + 1;
ELSEIF :place IS NULL THEN
    -- Someone has deleted the elements by hand. Waiting pops would look for them for ever.
    IF :action = 'pop' THEN
        DELETE FROM holdfast_collections WHERE {this_name};
    END IF;
    {return};
ELSEIF :action = 'set' THEN
    UPDATE holdfast_elements SET digest = :digest, value = :value WHERE {this_element};
ELSE
    IF :action = 'pop' THEN
        -- If the replicas were slow, the element in hand would be dropped.
        {skip_replicas};
        {gives_bytes};
        SELECT value INTO :element FROM holdfast_elements WHERE {this_element};
    END IF;
    DELETE FROM holdfast_elements WHERE {this_element};
    {let} :total = :total - 1;
    -- With its ends exact, no search of the list passes the dead rows that pops have left.
    IF :total > 0 AND :place = :front THEN
        {let} :front = COALESCE((SELECT place FROM holdfast_elements
            WHERE {within_ends} ORDER BY place LIMIT 1), :back);
    ELSEIF :total > 0 AND :place = :back THEN
        {let} :back = COALESCE((SELECT place FROM holdfast_elements
            WHERE {within_ends} ORDER BY place DESC LIMIT 1), :front);
    END IF;
END IF;
{save}
