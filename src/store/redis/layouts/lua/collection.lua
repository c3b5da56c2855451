-- What takes more than one command. KEYS[1] is the collection. ARGV: the Redis type that it should
-- have, an action, and the action's arguments.
-- Counters stay strings throughout, because Lua's numbers are doubles.
local key, wanted = KEYS[1], ARGV[1]
local actions = {}
-- include: redisson_layout.lua

local function invalid(text)
  return redis.error_reply("HOLDFAST_INVALID the key '" .. key .. "' " .. text)
end

local kind = redis.call('TYPE', key).ok
if kind ~= 'none' and kind ~= wanted then
  local ours = {list = 'a queue or list', set = 'a set', hash = 'a map', string = 'a counter'}
  local locks = {hash = ' (or a lock of compat=redisson)', string = ' (or a lock of compat=setnx)'}
  return invalid('holds ' .. (ours[kind] or 'a Redis ' .. kind) .. (locks[kind] or '') ..
    ', not ' .. ours[wanted])
end

function actions.check()
  return 1
end

-- Runs a command that changes a map whose key may be a lock's.
function actions.unless_lock(command, ...)
  local layout = redis.call('PTTL', key) >= 0 and
    redisson_layout(redis.call('HSCAN', key, 0, 'COUNT', 10)[2])
  if layout then return invalid('holds a lock of compat=' .. layout .. ', not a map') end
  return redis.call(command, key, ...)
end

function actions.set(index, value)
  if not redis.call('LINDEX', key, index) then return 0 end
  redis.call('LSET', key, index, value)
  return 1
end

-- Redis inserts and removes by value only, so the element at the index stands aside for `marker`,
-- which is random. If the next command is refused, the element comes back.
local function with_marker(index, marker, ...)
  local element = redis.call('LINDEX', key, index)
  if not element then return 0 end
  redis.call('LSET', key, index, marker)
  local reply = redis.pcall(...)
  if type(reply) == 'number' then return 1, element end
  redis.call('LSET', key, index, element)
  return reply
end

function actions.insert(index, value, marker)
  local length = redis.call('LLEN', key)
  local at = tonumber(index) + (tonumber(index) < 0 and length or 0)
  if at < 0 or at > length then return 0 end
  if at == length then return math.min(redis.call('RPUSH', key, value), 1) end
  local result, element = with_marker(at, marker, 'LINSERT', key, 'BEFORE', marker, value)
  if element then redis.call('LSET', key, at + 1, element) end
  return result
end

function actions.remove_at(index, marker)
  return (with_marker(index, marker, 'LREM', key, 1, marker))
end

-- The rest return the counter: as it is after `add`, and as it was before the others.
local counter = wanted == 'string' and (redis.call('GET', key) or '0')
if counter and not (#counter <= 20 and string.find(counter, '^%-?%d+$')) then
  return invalid('holds a string that is no counter; if it is a lock, it needs compat=setnx')
end

function actions.add(delta)
  local reply = redis.pcall('INCRBY', key, delta)
  if type(reply) == 'number' then return redis.call('GET', key) end
  if not string.find(reply.err, 'overflow') then return reply end
  return invalid('holds ' .. counter .. ', so adding ' .. delta .. ' would overflow 64 bits')
end

function actions.get()
  return counter
end

function actions.swap(value, expected)
  if not expected or counter == expected then redis.call('SET', key, value, 'KEEPTTL') end
  return counter
end

return actions[ARGV[2]](unpack(ARGV, 3))
