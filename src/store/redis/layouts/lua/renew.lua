-- KEYS: the lock. ARGV: id, token, lease. Returns 1 if extended, 0 if gone, -1 if revoked.
local lease = tonumber(ARGV[3])
local lone = redis.call('MGET', KEYS[1])[1]
if lone then
  local id, state, token = string.match(lone, '^1 (%x+) (%a) (%d+) ')
  if id ~= ARGV[1] or token ~= ARGV[2] then return 0 end
  if state ~= 'h' then return -1 end
  -- It always writes, so that the replicas have something to acknowledge.
  redis.call('PEXPIRE', KEYS[1], math.max(redis.call('PTTL', KEYS[1]), lease))
  return 1
end

local clock = redis.call('TIME')
-- include: queue.lua
-- A full server lets a script go on writing once it has begun with a write that needs no memory.
redis.call('PEXPIREAT', key, q.latest)
local c = get(ARGV[1])
local state = c and c.token == ARGV[2] and c.state
if state == 'h' then extend(c, lease) end
save()
return state == 'h' and 1 or state == 'r' and -1 or 0
