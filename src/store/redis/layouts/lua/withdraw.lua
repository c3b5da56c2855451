-- Takes a claim out of the queue if it still waits. KEYS: the lock. ARGV: its id. Returns 1.
local key, id = KEYS[1], ARGV[1]
if redis.call('TYPE', key).ok ~= 'hash' then return 1 end

local clock = redis.call('TIME')
-- include: queue.lua
local c = get(id)
if c and c.state == 'w' then
  remove(c)
  admit()
end
save()
return 1
