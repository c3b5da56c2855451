-- One release, as the end of a script or a function. Needs `key` and `id`.
-- Returns 1, or 0 if the claim was gone or revoked.
-- MGET, unlike GET, is no error on a hash.
local lone = redis.call('MGET', key)[1]
if lone then
  if string.find(lone, '1 ' .. id, 1, true) ~= 1 then return 0 end
  redis.call('DEL', key)
  return string.find(lone, 'h', 36, true) == 36 and 1 or 0
end

local clock = redis.call('TIME')
-- include: queue.lua
local c = get(id)
if c then
  remove(c)
  admit()
else
  -- A full server lets a script go on writing once it has begun with a write that frees memory.
  redis.call('HDEL', key, id)
end
save()
return c and c.state ~= 'r' and 1 or 0
