-- Ends some of the leases that have run out, and with :delays some of the delays too.
IN BYTES :space, :name;
IN NUMBER :delays;
OUT NUMBER :format;
OUT TEXT :outcome;
OUT NUMBER :settled;
VAR NUMBER :first_lease, :first_delay;
{lazy};
{start}
{end_earlier_boot}
{let} :outcome = 'ok';
{let} :settled = 0;
{let} :first_lease = 0;
{let} :first_delay = CASE WHEN :delays = 1 THEN 0 END;
{advance_tasks}
