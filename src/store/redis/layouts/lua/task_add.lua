-- Adds a task. ARGV: "i:ID", the value, the delay, "s:SENDER", its sequence number, and how long to
-- remember that. Returns 1, or 0 if the id is taken or the request is an old one.
-- A full server must refuse it, so its first write is always one that needs memory.
-- include: task_queue.lua
local by_id, value, delay, sender, sequence = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local fields = try('HMGET', tasks, '#', 'last', 'idle', by_id, sender)
local seen, answer, kept = string.match(fields[5] or '', '^(%d+) ([01]) (%d+)$')
local repeated = seen and tonumber(sequence) <= tonumber(seen)
local remember, old = tonumber(ARGV[6]), nil

if fields[1] ~= '1' or fields[4] or repeated or not kept or kept - now <= remember then
  -- include: task_upkeep.lua
  if not exists(fields) then create() end
  if repeated then
    ignore_maxmemory()
    check_writes()
    return sequence == seen and tonumber(answer) or 0
  end
  check_writes()
  -- A quarter longer than asked, so that a busy sender seldom comes this way.
  kept = text(now + remember + math.ceil(remember / 4))
  call('ZADD', index, text(SENDERS + kept), sender)
  keep_until(tonumber(kept))
  old = read(fields[4])
  if old and old.state ~= 'd' and not (old.state == 'l' and tonumber(old.at) <= now) then
    call('HSET', tasks, sender, sequence .. ' 0 ' .. kept)
    return 0
  end
end

local number = text(math.max(clock[1] * 1000000 + clock[2], (fields[2] or 0) + 1, READY))
local at, place = '0', number
if delay ~= '0' then
  at = text(now + delay + 1) -- `now` is rounded down
  place = text(DELAYED + at)
  if tonumber(at) < tonumber(call('HGET', tasks, 'soonest') or 0) then
    call('HSET', tasks, 'soonest', at)
  end
end

call('ZADD', index, place, number)
local reply = try('PERSIST', tasks)
if reply == 1 then call('PERSIST', index) end
if type(reply) == 'number' then
  reply = try('HSET', tasks, 'last', number, by_id, number, 'v' .. number, value,
    number, 'w ' .. at .. ' 0 ' .. text(#value) .. ' ' .. string.sub(by_id, 3) .. '\t\t',
    sender, sequence .. ' 1 ' .. kept)
end
if type(reply) ~= 'number' then
  try('ZREM', index, number)
  return reply
end

if old then
  call('HDEL', tasks, old.number, 'v' .. old.number, string.sub(old.worker, 1, 32))
  call('ZREM', index, old.number)
end
if tonumber(fields[3] or 0) > now and tonumber(delay) < 1000 then
  -- include: task_wake.lua
  wake(1)
end
return 1
