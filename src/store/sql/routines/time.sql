-- The newest format in use, and the wall clock in microseconds.
SELECT MAX(format), {wall_clock} FROM holdfast_buckets
