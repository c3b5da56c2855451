-- Ends the leases from :first_lease on and the delays from :first_delay on that have run out.
VAR NUMBER :timed, :from, :until;
{let} :timed = 2;
{let} :from = :first_lease;
{let} :until = :now;
{move_overdue}
{let} :timed = 1;
{let} :from = :first_delay;
{let} :until = :wall;
{move_overdue}
