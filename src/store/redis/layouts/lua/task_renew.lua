-- Extends a delivery. ARGV: the claim's id, its token, and the lease, or 0 only to check.
-- Returns 1, or 0 if the claim holds no task.
-- include: task_queue.lua
-- include: task_upkeep.lua
local claim = ARGV[1]
local fields = try('HMGET', tasks, '#', claim)
local t = exists(fields) and read(fields[2])
if not is_held(t, claim) or string.match(t.worker, ' (%d+)') ~= ARGV[2] then return 0 end
extend(t, now + ARGV[3])
return 1
