-- Does :action, 'add' or 'set', with :operand, if the counter is from :lowest to :highest.
-- :result is the counter after an add, and otherwise before.
{common_inputs}
IN NUMBER :operand, :lowest, :highest;
{open}
{let} :result = :total;
IF :total < :lowest OR :total > :highest THEN
    {let} :outcome = 'conflict';
    {return};
END IF;
IF :action = 'add' THEN
    {let} :total = :total + :operand;
    {let} :result = :total;
ELSE
    {let} :total = :operand;
END IF;
{save}
