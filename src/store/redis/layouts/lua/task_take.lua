-- Delivers a task. KEYS[3] is the token counter. ARGV: the claim's id, "PID HOST LABEL", the lease,
-- the attempts allowed, how long to be idle (0 for a try), and 1 to drain.
-- Returns {token, number, attempt, id, value}, AGAIN, -2 if drained, or else the ms until a delay
-- or a lease may end (0 for never).
-- include: task_queue.lua
-- include: mint.lua
local claim, expiry = ARGV[1], now + ARGV[3]
local fields = try('HMGET', tasks, '#', 'soonest', claim)
local soonest = tonumber(fields[2] or 0)
local t, value

-- Finds the oldest ready task, and returns its member of the index, or whatever follows those.
local function look()
  local first =
    call('ZRANGEBYSCORE', index, '1000000000000000', '8000000000000000', 'LIMIT', '0', '1')[1]
  if first and first ~= '#' then
    local found = call('HMGET', tasks, first, 'v' .. first)
    t, value = decode(first, found[1]), found[2]
    if t and t.state ~= 'w' then t = nil end
  end
  return first
end

-- The claim is idle no longer. With this as the first write, a full server allows the rest.
local first
if fields[1] == '1' then
  call('ZREM', index, claim)
  if soonest > now and not fields[3] then first = look() end
end

if not t then
  -- include: task_upkeep.lua
  -- include: task_settle.lua
  local idle_ms, drain, DRAINED = tonumber(ARGV[5]), ARGV[6] == '1', -2
  if not exists(fields) then
    if drain or idle_ms == 0 then return drain and DRAINED or 0 end
    call('HDEL', tasks, claim)
    create()
  end

  local own = read(fields[3])
  if is_held(own, claim) then
    check_writes()
    own.at = text(math.max(tonumber(own.at), expiry))
    call('ZADD', index, score(own), own.number)
    call('HSET', tasks, own.number, encode(own))
    return {string.match(own.worker, ' (%d+)'), own.number, own.attempts, own.id,
            call('HGET', tasks, 'v' .. own.number)}
  end

  if not first then
    if not settle(true, 1) then return AGAIN end
    -- A minute at most, so that a busy queue still notices the loss of its index.
    soonest = now + 60000
    for _, band in ipairs({DELAYED, RUNNING}) do
      local due = between(band, band + soonest, '1', 'WITHSCORES')[2]
      if due then soonest = math.floor(due - band) end
    end
    call('HSET', tasks, 'soonest', text(soonest))
    first = look()
  end

  if not t and first ~= '#' then
    reindex(first)
    return AGAIN
  elseif not t and drain and between(DELAYED, MARK, '1')[1] == '#' then
    return DRAINED
  elseif not t then
    if idle_ms > 0 then
      local idle_until, known = now + idle_ms, call('HMGET', tasks, 'idle', 'keep')
      call('ZADD', index, text(IDLE + idle_until), claim)
      local latest = text(math.max(idle_until, tonumber(known[1] or 0)))
      call('HSET', tasks, 'idle', latest, drain and 'draining' or 'idle', latest)
      if idle_until > tonumber(known[2] or 0) then
        keep_until(idle_until + idle_ms)
        expire_if_empty()
      end
    end
    return soonest - now
  end
end

local token = mint(KEYS[3], clock, '1')
local number, attempt = t.number, t.attempts + 1
t.state, t.at, t.attempts = attempt < tonumber(ARGV[4]) and 'r' or 'l', text(expiry), text(attempt)
t.worker = claim .. ' ' .. token .. ' ' .. ARGV[2]
if expiry < soonest then call('HSET', tasks, 'soonest', t.at) end
call('ZADD', index, text(RUNNING + expiry), number)
local reply = try('HSET', tasks, number, encode(t), claim, number)
if type(reply) ~= 'number' then
  call('ZADD', index, number, number)
  return reply
end
return {token, number, t.attempts, t.id, value}
