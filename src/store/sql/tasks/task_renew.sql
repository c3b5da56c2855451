-- Extends a batch of deliveries. The values and the outcome are as in routines/renew.sql.
IN BYTES :space, :names;
IN TEXT :holds;
OUT NUMBER :format;
OUT TEXT :outcome;
VAR TEXT :hold, :id;
VAR NUMBER :at, :token, :changed;
{start}
{let} :outcome = '';
{let} :at = 1;
WHILE :at < LENGTH(:holds) {do}
    {let} :hold = SUBSTR(:holds, CAST(:at AS {int}), 64);
    {let} :id = SUBSTR(:hold, 1, 32);
    {let} :token = CAST(SUBSTR(:hold, 33, 19) AS {bigint});
    UPDATE holdfast_tasks SET renewed = :now,
            due = {greatest}(due, :now + 1000 * CAST(SUBSTR(:hold, 52, 10) AS {bigint}))
        WHERE claim = :id AND token = :token AND due + 0 > :now;
    {count_changed};
    {let} :outcome = {concat}(:outcome, CASE WHEN :changed > 0 THEN 'e' ELSE 'l' END);
    {let} :at = :at + 64;
{done};
