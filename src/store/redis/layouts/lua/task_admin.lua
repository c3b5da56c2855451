-- Looks at a queue, or mends it. ARGV: an action, and the action's arguments.
-- Returns an array, or AGAIN.
-- include: task_queue.lua
-- include: task_upkeep.lua
-- include: task_settle.lua
local actions = {}

-- The lowest and highest score of each state, in the order of hf_task_state.
local BANDS = {{READY, MARK - 1}, {DELAYED + now + 1, RUNNING - 1}, {RUNNING, READY - 1}, {DEAD, 0}}

function actions.count()
  local counts = {}
  for state, band in ipairs(BANDS) do counts[state] = count(band[1], band[2]) end
  counts[1] = counts[1] + count(DELAYED, DELAYED + now)
  return counts
end

-- The rank that follows a member which had this score, and may have gone. Very many tasks can be
-- due at one time, so it searches those by halves.
local function rank_after(its_score, number)
  local low, high = count(DEAD, its_score - 1), count(DEAD, its_score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    local there = call('ZRANGE', index, text(middle), text(middle))[1]
    if tonumber(there) <= number then low = middle + 1 else high = middle end
  end
  return low
end

local function row(t)
  local token, pid, host, label = string.match(t.worker, '^%x+ (%d+) (%d+) (%S*) (.*)$')
  local due = t.at - now
  if t.state == 'w' and due > 1 then due = due - 1 end -- a delay was rounded up
  return {t.id, tonumber(t.size), tonumber(t.attempts),
          math.max(now - math.floor(t.number / 1000), 0), math.max(due, 0), t.reason, host or '',
          tonumber(pid or 0), label or '', tonumber(token or 0)}
end

-- Gives the page after the task with this score and number, which are 0 at first. It returns those
-- of its own last task, and then a row for each task, as in hf_task_info. At the end it is empty.
function actions.list(state, after_score, after_number)
  local band = BANDS[state + 1]
  local first = count(DEAD, band[1] - 1)
  if after_number ~= '0' then
    first = math.max(first, rank_after(tonumber(after_score), tonumber(after_number)))
  end
  local last = math.min(first + PAGE, count(DEAD, band[2])) - 1
  if last < first then return {} end
  local members, rows = call('ZRANGE', index, text(first), text(last), 'WITHSCORES'), {}
  for i = 1, #members, 2 do
    local t = read(members[i])
    if t then rows[#rows + 1] = row(t) end
  end
  return {math.floor(members[#members] + 0), tonumber(members[#members - 1]), rows}
end

-- Acts on the dead task with this id, or else on a page of those after this number. Returns how
-- many, and the number to go on from, or 0.
local function mend(act, after, id)
  local numbers = id and {call('HGET', tasks, 'i:' .. id) or nil} or
    between(DEAD + after + 1, 0, PAGE)
  local done = 0
  ignore_maxmemory()
  check_writes()
  for _, number in ipairs(numbers) do
    local t = read(number)
    if t and t.state == 'd' then
      act(t)
      done = done + 1
    end
  end
  return {done, tonumber(numbers[PAGE] or 0)}
end

function actions.retry(...)
  local reply = mend(function(t)
    t.state, t.attempts = 'w', '0'
    save(t)
  end, ...)
  wake(reply[1])
  return reply
end

function actions.discard(...)
  local reply = mend(remove, ...)
  pcall(expire_if_empty)
  return reply
end

if not exists(try('HMGET', tasks, '#')) then return {} end
local lists_ready = ARGV[1] == 'list' and ARGV[2] == '0'
if not settle(lists_ready, 0) then return AGAIN end
return actions[ARGV[1]](unpack(ARGV, 2))
