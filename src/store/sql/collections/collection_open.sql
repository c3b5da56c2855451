-- Locks the collection's row until the routine ends, and returns unless it has the :wanted kind.
-- One that is absent is created if there is a :new_id. :total is its size, or a counter's value.
OUT NUMBER :format;
OUT TEXT :outcome, :kind;
OUT NUMBER :result;
OUT BYTES :element;
VAR BYTES :id;
VAR NUMBER :total, :front, :back;
{durable};
SELECT format INTO :format FROM holdfast_buckets WHERE {this_bucket};
IF :format IS NULL OR :format <> 1 THEN
    {return};
END IF;
{lock_collection};
-- Another may create it first, and a third empty it again.
WHILE :id IS NULL AND LENGTH(:new_id) > 0 {do}
    {insert_new} INTO holdfast_collections (space, name, id, kind, number, front, back, writes)
        VALUES (:space, :name, :new_id, :wanted, 0, 0, 0, 0){unless_present}{lock_if_present};
    {lock_collection};
{done};
{let} :outcome = 'absent';
IF :id IS NULL OR :kind <> :wanted THEN
    {return};
END IF;
