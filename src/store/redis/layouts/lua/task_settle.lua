-- Catching up with the clock, a page at a time. Needs task_upkeep.lua.
local PAGE, DUE_PAGE = 100, 500

local function count(lowest, highest)
  return call('ZCOUNT', index, text(lowest), text(highest))
end

-- The hash has 6 fields of its own, 3 for a task, and 1 for a delivery or a sender.
local function index_falls_short()
  return call('HLEN', tasks) >
    6 + 3 * count(DEAD, MARK - 1) + count(RUNNING, READY - 1) + count(SENDERS, 9e15)
end

-- One step in building an index that was evicted or deleted. Until the last, the index has the
-- member '#CURSOR' in place of its mark, with the score MARK + pass. A cursor means nothing after a
-- restart, a failover or a migration, so a first pass that falls short is followed by a second.
local function rebuild(progress, pass)
  local cursor = progress and string.sub(progress, 2) or '0'
  local page = call('HSCAN', tasks, cursor, 'MATCH', '[0-9s]*', 'COUNT', '1000')
  ignore_maxmemory()
  check_writes()
  for i = 1, #page[2], 2 do
    local field, stored = page[2][i], page[2][i + 1]
    if string.sub(field, 1, 2) == 's:' then
      call('ZADD', index, text(SENDERS + string.match(stored, '%d+$')), field)
    elseif #field == 16 then
      call('ZADD', index, score(decode(field, stored)), field)
    end
  end
  if progress then call('ZREM', index, progress) end
  if page[1] ~= '0' then return call('ZADD', index, text(MARK + pass), '#' .. page[1]) end
  if pass == 1 and index_falls_short() then return call('ZADD', index, text(MARK + 2), '#0') end
  call('ZADD', index, text(MARK), '#')
  call('HSET', tasks, 'soonest', '0')
  if is_empty() then expire(call('HGET', tasks, 'keep') or '0') end
end

-- Ends deliveries whose leases have run out, and with `delays` indexes the tasks that are due as
-- ready. The caller is about to take `taking` of them, so that many wake nobody. Returns false if
-- there is more to do: the script then returns AGAIN.
local function settle(delays, taking)
  local mark = between(MARK, MARK + 2, '1', 'WITHSCORES')
  if mark[1] ~= '#' then
    rebuild(mark[1], mark[2] and mark[2] - MARK or 1)
    return false
  end
  local over = between(RUNNING, RUNNING + now, PAGE)
  local due = delays and between(DELAYED, DELAYED + now, DUE_PAGE) or {}
  if #over + #due == 0 then return true end

  ignore_maxmemory()
  check_writes()
  local ready, words = #due, {}
  for _, number in ipairs(over) do
    local t = read(number)
    if t and t.worker ~= '' and tonumber(t.at) <= now then
      fail(t, '', 0)
      if t.state == 'w' then ready = ready + 1 end
    else
      reindex(number)
    end
  end
  for i, number in ipairs(due) do words[2 * i - 1], words[2 * i] = number, number end
  if #due > 0 then call('ZADD', index, unpack(words)) end
  wake(ready - taking)
  return #over < PAGE and #due < DUE_PAGE
end

local AGAIN = -1
