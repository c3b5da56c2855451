-- Changes :place, which is not the front, to a free one just before that element.
--
-- If there is no gap, the elements that follow are spread out: as few as will do for each to get a
-- gap as wide as their number, as in Dietz and Sleator's order maintenance. On average an insert
-- then moves a number of rows that is logarithmic in the length, wherever the inserts fall.
-- They are first packed together, so that no move lands on a place that is taken.
VAR NUMBER :before, :moved, :gap;
{let} :before = COALESCE((SELECT place FROM holdfast_elements
    WHERE {within_ends} AND place < :place ORDER BY place DESC LIMIT 1), :front);
{let} :moved = 0;
WHILE :place - :before < (:moved + 2) * (:moved + 2) {do}
    {let} :moved = :moved + 1;
    UPDATE holdfast_elements SET place = :before + :moved WHERE {this_element};
    {let} :place = (SELECT place FROM holdfast_elements
        WHERE {within_ends} AND place > :place ORDER BY place LIMIT 1);
{done};
IF :place IS NULL THEN
    {let} :gap = {spacing};
    {let} :back = :before + (:moved + 1) * :gap;
ELSE
    -- The division is exact, since MySQL would round up.
    {let} :gap = (:place - :before - (:place - :before) % (:moved + 2)) / (:moved + 2);
END IF;
WHILE :moved > 0 {do}
    {let} :place = :before + :moved;
    UPDATE holdfast_elements SET place = :before + (:moved + 1) * :gap WHERE {this_element};
    {let} :moved = :moved - 1;
{done};
{let} :place = :before + :gap;
