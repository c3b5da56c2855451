-- One renewal, as the end of a script or a function. Needs `key`, `id`, `token` and `lease`.
-- Returns 1 if extended, 0 if gone, -1 if revoked.
local lone = redis.call('MGET', key)[1]
if lone then
  local its_id, state, its_token = string.match(lone, '^1 (%x+) (%a) (%d+) ')
  if its_id ~= id or its_token ~= token then return 0 end
  if state ~= 'h' then return -1 end
  -- It always writes, so that the replicas have something to acknowledge.
  redis.call('PEXPIRE', key, math.max(redis.call('PTTL', key), lease))
  return 1
end

local clock = redis.call('TIME')
-- include: queue.lua
-- A full server lets a script go on writing once it has begun with a write that needs no memory.
redis.call('PEXPIREAT', key, q.latest)
local c = get(id)
local state = c and c.token == token and c.state
if state == 'h' then extend(c, lease) end
save()
return state == 'h' and 1 or state == 'r' and -1 or 0
