-- The queue of claims, as `q`, with the expired ones gone. Each step costs the same however long
-- the queue is, except the sweep, which runs only when some lease may have ended.
-- include: format.lua
local q
local expires_at = 0

local function get(id)
  local text = redis.call('HGET', key, id)
  return text and decode_field(text)
end

local function put(c)
  redis.call('HSET', key, c.id, string.format('%d %d 1 %s %s %s %d %s%d ', c.expiry, c.slot, c.id,
    c.state, c.token, c.granted, c.mode, c.limit) .. c.holder)
  q.soonest = math.min(q.soonest, c.expiry)
  q.latest = math.max(q.latest, c.expiry)
end

local function count_holder(c, change)
  q.holders = q.holders + change
  if c.mode == 'x' then q.exclusive = q.exclusive + change end
end

local function add(c)
  if c.mode == 's' then q.sharers, q.limit = q.sharers + 1, c.limit end
  if c.state == 'w' then
    q.tail = q.tail + 1
    c.slot = q.tail
    redis.call('HSET', key, c.slot, c.id)
  else
    count_holder(c, 1)
  end
  put(c)
end

local function remove(c)
  redis.call('HDEL', key, c.id, c.slot)
  if c.mode == 's' then q.sharers = q.sharers - 1 end
  if c.state ~= 'w' then count_holder(c, -1) end
end

local function extend(c, lease)
  c.expiry = math.max(c.expiry, now + lease)
  put(c)
end

-- Whether the holders leave room for the claim.
local function fits(c)
  return q.holders == 0 or
    (c.mode == 's' and q.exclusive == 0 and (c.limit == 0 or q.holders < c.limit))
end

-- include: announce.lua

-- Grants the waiters that now fit. They keep their short waiting leases, so a dead one is soon gone.
local function admit()
  while q.head <= q.tail and q.exclusive == 0 do
    local id = redis.call('HGET', key, q.head)
    if id then
      local c = get(id)
      if not fits(c) then return end
      redis.call('HDEL', key, q.head)
      c.state, c.granted, c.slot = 'h', now, 0
      count_holder(c, 1)
      put(c)
      announce(key, c.id, c.token)
    end
    q.head = q.head + 1
  end
end

local function save()
  if q.holders == 0 then
    redis.call('DEL', key)
    return
  end
  redis.call('HSET', key, '#', string.format('1 %d %d %d %d %d %d %d %d', q.holders, q.exclusive,
    q.sharers, q.limit, q.head, q.tail, q.soonest, q.latest))
  if q.latest ~= expires_at then redis.call('PEXPIREAT', key, q.latest) end
end

-- Empties the key for rebuilding. While a Cluster moves its slot away, a script may touch no absent
-- key, so deleting this one would be for good. A hash then keeps its summary, and a string waits.
local function clear(kind)
  local probe = redis.pcall('TYPE', key .. '\1')
  if not string.find(probe.err or '', 'non local key') then return redis.call('DEL', key) end
  if kind ~= 'hash' then return false end
  local fields = redis.call('HGETALL', key)
  for i = 1, #fields, 2 do
    if fields[i] ~= '#' then redis.call('HDEL', key, fields[i]) end
  end
  return true
end

local kind = redis.call('TYPE', key).ok
if kind == 'hash' then q = decode_summary(redis.call('HGET', key, '#')) end
if q and q.soonest > now then
  expires_at = q.latest
else
  local claims = live_claims(kind)
  if not clear(kind) then return redis.error_reply('TRYAGAIN the slot is migrating') end
  q = {holders = 0, exclusive = 0, sharers = 0, limit = 0, head = 1, tail = 0,
       soonest = math.huge, latest = 0}
  for _, c in ipairs(claims) do add(c) end
  admit()
end
