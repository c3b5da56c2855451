-- Ends a delivery whose task stays, or withdraws a claim.
-- ARGV: the claim's id, and then `back`, or else `fail`, the delay and the reason.
-- Returns 1, or 0 if the claim holds no task.
-- include: task_queue.lua
-- include: task_upkeep.lua
local claim = ARGV[1]
local fields = try('HMGET', tasks, '#', claim, 'soonest', 'draining')
if not exists(fields) then return 0 end
local t = read(fields[2])
-- With this as the first write, a full server allows the rest.
local was_idle = call('ZREM', index, claim) == 1
check_writes()
if not is_held(t, claim) then
  -- It may have been woken for a task, which must not wait for that.
  if not was_idle and between(READY, MARK - 1, '1')[1] then wake(1) end
  return 0
end

local delay = tonumber(ARGV[3] or 0)
if ARGV[2] == 'back' then
  t.state, t.at, t.attempts = 'w', '0', text(t.attempts - 1)
  save(t)
else
  fail(t, ARGV[4], delay > 0 and now + delay + 1 or 0) -- `now` is rounded down
end

if t.state == 'w' then
  if delay > 0 and tonumber(t.at) < tonumber(fields[3] or 0) then
    call('HSET', tasks, 'soonest', t.at)
  end
  if delay < 1000 then wake(1) end
elseif tonumber(fields[4] or 0) > now and between(DELAYED, MARK, '1')[1] == '#' then
  wake(64)
end
return 1
