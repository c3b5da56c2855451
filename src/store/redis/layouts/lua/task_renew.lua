-- Extends a delivery. ARGV: the claim's id, its token, and the lease, or 0 only to check.
-- Returns 1, or 0 if the claim holds no task.
-- include: task_queue.lua
-- include: task_upkeep.lua
local claim = ARGV[1]
local fields = try('HMGET', tasks, '#', claim)
local t = exists(fields) and read(fields[2])
if not is_held(t, claim) or string.match(t.worker, ' (%d+)') ~= ARGV[2] then return 0 end
ignore_maxmemory()
check_writes()
t.at = text(math.max(tonumber(t.at), now + ARGV[3]))
call('ZADD', index, score(t), t.number)
call('HSET', tasks, t.number, encode(t))
return 1
