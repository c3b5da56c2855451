-- Removes a task that is done. ARGV: the claim's id, and the task's number.
-- Returns 1, or 0 if the claim does not hold it.
-- include: task_queue.lua
local claim, number = ARGV[1], ARGV[2]
local fields = try('HMGET', tasks, '#', number, 'keep', 'draining')
local at, id, holder = string.match(fields[2] or '', '^[rl] (%d+) %d+ %d+ ([^\t]*)\t[^\t]*\t(%x+)')
if fields[1] ~= '1' or holder ~= claim or tonumber(at) <= now then
  -- include: task_upkeep.lua
  if exists(fields) then
    ignore_maxmemory()
    check_writes()
  end
  return 0
end

-- The hash goes first here, since a member that is left in the index harms nothing.
call('HDEL', tasks, number, 'v' .. number, 'i:' .. id, claim)
try('ZREM', index, number)
if try('ZRANGE', index, '0', '0')[1] == '#' then
  -- include: task_expire.lua
  expire_unless_mistaken(fields[3] or '0')
end
if tonumber(fields[4] or 0) > now and
    try('ZRANGEBYSCORE', index, text(DELAYED), text(MARK), 'LIMIT', '0', '1')[1] == '#' then
  -- include: task_wake.lua
  wake(64)
end
return 1
