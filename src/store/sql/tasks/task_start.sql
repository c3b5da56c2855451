-- Checks the format, and reads the two clocks.
VAR NUMBER :now, :wall;
SELECT format INTO :format FROM holdfast_buckets WHERE bucket = 0;
IF :format IS NULL OR :format <> 1 THEN
    {return};
END IF;
{let} :now = {lease_clock};
{let} :wall = {wall_clock};
