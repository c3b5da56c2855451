-- Removes a task that is done. ARGV: the claim's id, and the task's number.
-- Returns 1, or 0 if the claim does not hold it.
-- include: task_queue.lua
local claim, number = ARGV[1], ARGV[2]
local fields = try('HMGET', tasks, '#', number, 'keep', 'draining')
local t = fields[1] == '1' and decode(number, fields[2])
if not is_held(t, claim) then
  -- include: task_upkeep.lua
  if exists(fields) then
    ignore_maxmemory()
    check_writes()
  end
  return 0
end

-- The hash goes first here, since a member that is left in the index harms nothing.
call('HDEL', tasks, number, 'v' .. number, 'i:' .. t.id, claim)
try('ZREM', index, number)
if try('ZRANGE', index, '0', '0')[1] == '#' then
  local keep = tonumber(fields[3] or 0) > now and fields[3] or text(now + 1000)
  try('PEXPIREAT', tasks, keep)
  try('PEXPIREAT', index, keep)
end
if fields[4] and tonumber(fields[4]) > now and
    try('ZRANGEBYSCORE', index, text(DELAYED), text(MARK), 'LIMIT', '0', '1')[1] == '#' then
  -- include: task_wake.lua
  wake(64)
end
return 1
