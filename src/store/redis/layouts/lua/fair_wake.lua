-- Waking the waiters of Redisson's RFairLock. An entry of its queue is Redisson's UUID:THREAD, or
-- holdfast:ID.

-- The least time that one of Redisson's waiters has to take its turn.
local GRACE_MS = 5000

local function waiter_id(entry)
  return string.match(entry, '^holdfast:(%x+)$')
end

local function client_of(entry)
  local id = waiter_id(entry)
  return id and string.sub(id, 1, 16)
end

-- Redisson's waiter listens on CHANNEL:ENTRY. holdfast's also listens on a channel that lasts from
-- one wait to the next, which is named for its client.
local function wake(entry)
  local client = client_of(entry)
  tell_redisson(0, channel .. ':' .. (client and 'holdfast:' .. client or entry))
end

-- For a lock that is free. Those at the front may be dead. holdfast's waiters ask every second, and
-- so find that out, but Redisson's would sleep out the last lease that they saw. So this wakes the
-- head, and Redisson's waiters up to the first whose deadline is not near.
local function wake_queue(entries, now, deadline_of)
  for place, entry in ipairs(entries) do
    local is_ours = waiter_id(entry)
    if place == 1 or not is_ours then wake(entry) end
    if not is_ours and (deadline_of(entry) or math.huge) > now + GRACE_MS then return end
  end
end
