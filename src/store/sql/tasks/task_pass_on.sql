-- Wakes an idle claim if a task is ready. In a condition, MySQL would lock what the query reads.
VAR NUMBER :ready;
SELECT ({first_ready}) INTO :ready;
IF :ready IS NOT NULL THEN
    {wake_one}
END IF;
