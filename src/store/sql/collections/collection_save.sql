-- Ends a write that succeeded. Counting it changes a row even if nothing else has changed, so the
-- commit also waits for an earlier one that made the same change and was never confirmed.
IF :total <= 0 AND :kind <> 'counter' THEN
    DELETE FROM holdfast_collections WHERE {this_name};
ELSE
    UPDATE holdfast_collections
        SET number = :total, front = :front, back = :back, writes = writes + 1 WHERE {this_name};
END IF;
{flush_file};
{let} :outcome = 'ok';
