-- Delivers a task. KEYS[3] is the token counter. ARGV: the claim's id, "PID HOST LABEL", the lease,
-- the attempts allowed, how long to be idle (0 for a try), and 1 to drain.
-- Returns {token, number, attempt, id, value}, AGAIN, -2 if drained, or else the ms until a delay
-- or a lease may end (0 for never).
-- include: task_queue.lua
-- include: mint.lua
local claim, expiry = ARGV[1], now + ARGV[3]

-- Gives the first member of the index from READY on, and the fields that a take needs. If that is
-- a ready task, it also gives its attempts, the part that a delivery leaves alone, and its id.
local function look()
  local number =
    try('ZRANGEBYSCORE', index, '1000000000000000', '8000000000000000', 'LIMIT', '0', '1')[1] or '#'
  local fields = try('HMGET', tasks, '#', 'soonest', 'idle', claim, number, 'v' .. number)
  return number, fields, string.match(fields[5] or '', '^w %d+ (%d+)( %d+ ([^\t]*)\t[^\t]*\t)$')
end

local number, fields, attempts, unchanged, id = look()
local soonest = tonumber(fields[2] or 0)
-- The index may be behind the clock, or lack its mark and so the oldest task.
local behind = soonest <= now or
  try('ZRANGEBYSCORE', index, '8000000000000000', '8000000000000000')[1] ~= '#'

if not id or fields[1] ~= '1' or behind or fields[4] then
  -- include: task_upkeep.lua
  -- include: task_settle.lua
  local idle_ms, drain, DRAINED = tonumber(ARGV[5]), ARGV[6] == '1', -2
  if not exists(fields) then
    if drain or idle_ms == 0 then return drain and DRAINED or 0 end
    ignore_maxmemory()
    create()
  end
  call('ZREM', index, claim) -- with this as the first write, a full server allows the rest

  local own = read(fields[4])
  if is_held(own, claim) then
    extend(own, expiry)
    return {string.match(own.worker, ' (%d+)'), own.number, own.attempts, own.id,
            call('HGET', tasks, 'v' .. own.number)}
  end

  if behind then
    if not settle(true, 1) then return AGAIN end
    soonest = now + 60000 -- if nothing is due before
    for _, band in ipairs({DELAYED, RUNNING}) do
      local due = between(band, band + soonest, '1', 'WITHSCORES')[2]
      if due then soonest = math.floor(due - band) end
    end
    call('HSET', tasks, 'soonest', text(soonest))
    number, fields, attempts, unchanged, id = look()
  end

  if not id and number ~= '#' then
    reindex(number)
    return AGAIN
  elseif not id and drain and between(DELAYED, MARK, '1')[1] == '#' then
    return DRAINED
  elseif not id then
    if idle_ms > 0 then
      local idle_until = now + idle_ms
      local latest = text(math.max(idle_until, tonumber(fields[3] or 0)))
      call('ZADD', index, text(IDLE + idle_until), claim)
      call('HSET', tasks, 'idle', latest, drain and 'draining' or 'idle', latest)
      if idle_until > tonumber(call('HGET', tasks, 'keep') or 0) then
        keep_until(idle_until + idle_ms)
        expire_if_empty()
      end
    end
    return soonest - now
  end
end

-- The claim may be idle. The same write lets a worker go on where the server is full.
local minted, token = false, nil
if tonumber(fields[3] or 0) <= now then minted, token = pcall(mint, KEYS[3], clock, '1') end
if not minted then
  call('ZREM', index, claim)
  token = mint(KEYS[3], clock, '1')
end

local attempt, at = text(attempts + 1), text(expiry)
if expiry < soonest then call('HSET', tasks, 'soonest', at) end
call('ZADD', index, text(RUNNING + expiry), number)
local reply = try('HSET', tasks, claim, number, number,
  (attempts + 1 < tonumber(ARGV[4]) and 'r ' or 'l ') .. at .. ' ' .. attempt .. unchanged ..
  claim .. ' ' .. token .. ' ' .. ARGV[2])
if type(reply) ~= 'number' then
  call('ZADD', index, number, number)
  return reply
end
return {token, number, attempt, id, fields[6]}
