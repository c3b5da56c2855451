-- What a queue needs off its busiest paths, which are faster for not even defining these functions.
-- Needs task_queue.lua.
local function decode(number, stored)
  if not stored then return end
  local state, at, attempts, size, id, reason, worker =
    string.match(stored, '^([wrld]) (%d+) (%d+) (%d+) ([^\t]*)\t([^\t]*)\t(.*)$')
  if not state then
    error("HOLDFAST_INVALID the key '" .. tasks .. "' has a task " .. number ..
      " that is not holdfast's HOLDFAST_END")
  end
  return {number = number, state = state, at = at, attempts = attempts, size = size, id = id,
          reason = reason, worker = worker}
end

local function encode(t)
  return t.state .. ' ' .. t.at .. ' ' .. t.attempts .. ' ' .. t.size .. ' ' .. t.id .. '\t' ..
    t.reason .. '\t' .. t.worker
end

-- Whether the task is delivered to this claim, with a lease that still runs.
local function is_held(t, claim)
  return t and string.sub(t.worker, 1, 32) == claim and tonumber(t.at) > now
end

local function read(number)
  return decode(number, number and call('HGET', tasks, number))
end

local function between(lowest, highest, most, ...)
  return call('ZRANGEBYSCORE', index, text(lowest), text(highest), 'LIMIT', '0', most, ...)
end

local function score(t)
  if t.state == 'd' then return text(DEAD + t.number) end
  if t.state ~= 'w' then return text(RUNNING + t.at) end
  return tonumber(t.at) > now and text(DELAYED + t.at) or t.number
end

-- Makes the index agree with the hash about one task.
local function reindex(number)
  local t = read(number)
  if t then call('ZADD', index, score(t), number) else call('ZREM', index, number) end
end

-- A full server lets a script go on writing once it has begun with a write that frees memory.
local function ignore_maxmemory()
  call('ZREM', index, '')
end

-- Fails now if any write would later, since a script cannot be rolled back. It changes nothing, but
-- gives the replicas a write to acknowledge.
local function check_writes()
  call('HSET', tasks, '#', '1')
  call('ZADD', index, 'XX', '0', '')
  call('HDEL', tasks, '')
  call('ZREM', index, '')
end

-- Whether there is a queue. `fields` is what redis.pcall() gave for an HMGET that starts with '#'.
local function exists(fields)
  if fields[1] == '1' then return true end
  if fields.err and not string.find(fields.err, 'WRONGTYPE') then error(fields.err) end
  if string.find(fields[1] or '', '^[1-9]%d?$') then
    error('HOLDFAST_UNSUPPORTED the queue has format ' .. fields[1] ..
      ', from a newer holdfast; upgrade this one HOLDFAST_END')
  end
  if call('TYPE', tasks).ok ~= 'none' then
    error("HOLDFAST_INVALID the key '" .. tasks .. "' holds something else HOLDFAST_END")
  end
  return false
end

-- Whether a sorted set that has no hash is an index. It may lack its mark, since a write to an index
-- that was deleted or evicted starts a new one.
local function is_index()
  local first = call('ZRANGE', index, '0', '0', 'WITHSCORES')
  local member = first[1]
  return math.abs(first[2]) > DELAYED and (string.find(member, '^#%d*$') or
    string.find(member, '^s:%x+$') or #member % 16 == 0 and string.find(member, '^%x+$'))
end

local function create()
  local stray = call('TYPE', index).ok ~= 'none'
  if stray and not is_index() then error('WRONGTYPE') end
  local soon = text(now + 5000)
  call('HSET', tasks, '#', '1', 'last', '0', 'soonest', '0', 'idle', '0', 'draining', '0',
    'keep', '0')
  call('PEXPIREAT', tasks, soon)
  if stray then call('UNLINK', index) end -- it has outlived its hash
  call('ZADD', index, text(MARK), '#')
  call('PEXPIREAT', index, soon)
end

-- include: task_expire.lua

local function is_empty()
  return call('ZRANGE', index, '0', '0')[1] == '#'
end

local function expire_if_empty()
  if is_empty() then expire_unless_mistaken(call('HGET', tasks, 'keep') or '0') end
end

-- Keeps the queue until `time` even if it is empty. Whoever may leave something to forget calls
-- this, so it also forgets some of what others have left.
local function keep_until(time)
  if time > tonumber(call('HGET', tasks, 'keep') or 0) then
    call('HSET', tasks, 'keep', text(time))
  end
  local senders, idle = between(SENDERS, SENDERS + now, '100'), between(IDLE, IDLE + now, '100')
  if #senders > 0 then
    call('HDEL', tasks, unpack(senders))
    call('ZREM', index, unpack(senders))
  end
  if #idle > 0 then call('ZREM', index, unpack(idle)) end
end

-- Makes a delivery last until `at`, unless it already lasts longer.
local function extend(t, at)
  ignore_maxmemory()
  check_writes()
  t.at = text(math.max(tonumber(t.at), at))
  call('ZADD', index, score(t), t.number)
  call('HSET', tasks, t.number, encode(t))
end

-- Stores a task that is not running, after check_writes().
local function save(t)
  local claim = string.sub(t.worker, 1, 32)
  t.worker = ''
  call('ZADD', index, score(t), t.number)
  call('HSET', tasks, t.number, encode(t))
  if claim ~= '' then call('HDEL', tasks, claim) end
end

-- Ends a delivery with its attempt used up. The task is dead, or else ready from `at`.
local function fail(t, reason, at)
  t.reason = reason
  if t.state == 'l' then t.state, t.at = 'd', '0' else t.state, t.at = 'w', text(at) end
  save(t)
end

local function remove(t)
  call('HDEL', tasks, t.number, 'v' .. t.number, 'i:' .. t.id, string.sub(t.worker, 1, 32))
  call('ZREM', index, t.number)
end

-- include: task_wake.lua
