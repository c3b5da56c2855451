-- The queue of Redisson's RFairLock. Its keys are the last three of KEYS:
--   order       Redisson's list of entries
--   deadlines   Redisson's sorted set, from an entry to the time after which it may be dropped
--   ours        a hash from each of holdfast's entries to "EXPIRES ARRIVED PID HOST LABEL"
--
-- Redisson drops an entry at the head whose deadline has passed. It never renews a deadline, but
-- makes it the previous entry's plus its own wait: 5 minutes for lock(). When that waiter is
-- granted or gives up, it takes its wait off every deadline behind it.
--
-- holdfast's waiter lives until EXPIRES, which each resend moves on. Its deadline is that plus a
-- padding, for the waiters ahead to take off. What they leave is how long it blocks Redisson if it
-- dies. Their waits are not stored, so the padding is an estimate, and a live waiter that was
-- dropped is put back.
local order_key, deadlines_key, ours_key = KEYS[#KEYS - 2], KEYS[#KEYS - 1], KEYS[#KEYS]

local DEFAULT_WAIT_MS = 300000

-- How long the entries of holdfast's dead waiters stay if nobody uses the lock again.
local LITTER_MS = 3600000

local function pairs_of(list)
  local map = {}
  for i = 1, #list, 2 do map[list[i]] = list[i + 1] end
  return map
end

-- One of holdfast's waiters from its `text` in the hash, or nil if it is gone or has expired.
local function live_waiter(entry, text, now)
  local expires, arrived, description = string.match(text or '', '^(%d+) (%d+) (.*)$')
  if not expires or tonumber(expires) <= now then return end
  return {entry = entry, expires = tonumber(expires), arrived = tonumber(arrived),
    description = description}
end

-- Returns {now, waiters, gone}, and writes nothing. A waiter is {entry, deadline}, and holdfast's
-- also has {expires, arrived, description}. save_queue() stores the changes to all of that.
local function read_queue(is_free)
  local now = now_ms()
  local queue = {now = now, waiters = {}, gone = {}}
  local deadlines = pairs_of(redis.call('ZRANGE', deadlines_key, 0, -1, 'WITHSCORES'))
  local ours = {}
  for entry, text in pairs(pairs_of(redis.call('HGETALL', ours_key))) do
    ours[entry] = live_waiter(entry, text, now)
    if not ours[entry] then queue.gone[entry] = true end
  end

  local listed = {}
  for _, entry in ipairs(redis.call('LRANGE', order_key, 0, -1)) do
    local waiter = ours[entry] or not waiter_id(entry) and {entry = entry}
    ours[entry] = nil
    if waiter then
      waiter.stored = tonumber(deadlines[entry] or '')
      waiter.deadline = waiter.stored or now + GRACE_MS
      listed[#listed + 1] = waiter
    else
      queue.gone[entry] = true
    end
  end

  -- Redisson drops only from the head, so that is where these were.
  for _, waiter in pairs(ours) do
    waiter.deadline, waiter.push = waiter.expires, 'LPUSH'
    table.insert(queue.waiters, waiter)
  end
  table.sort(queue.waiters, function(a, b) return a.arrived < b.arrived end)

  -- Redisson's waiter may be alive past its deadline, so it goes only for missing its turn.
  for _, waiter in ipairs(listed) do
    if is_free and #queue.waiters == 0 and not waiter.expires and waiter.deadline <= now then
      queue.gone[waiter.entry] = true
    else
      table.insert(queue.waiters, waiter)
    end
  end
  return queue
end

local function place_of(queue, entry)
  for place, waiter in ipairs(queue.waiters) do
    if waiter.entry == entry then return place end
  end
end

-- Redisson's waiters just behind one of holdfast's have counted from its deadline, so they move
-- with it.
local function move_followers(queue, place, by)
  for i = place + 1, #queue.waiters do
    local waiter = queue.waiters[i]
    if waiter.expires then return end
    waiter.deadline = waiter.deadline + by
  end
end

-- Returns whether it was there.
local function leave_queue(queue, entry)
  local place = place_of(queue, entry)
  if not place then return false end
  local previous, own = queue.waiters[place - 1], queue.waiters[place]
  if previous then move_followers(queue, place, math.max(previous.deadline - own.deadline, 0)) end
  table.remove(queue.waiters, place)
  queue.gone[entry] = true
  return true
end

-- For a lock that is held, or was until now: nobody has missed a turn.
local function spare_waiters(queue)
  for _, waiter in ipairs(queue.waiters) do
    if not waiter.expires then waiter.deadline = math.max(waiter.deadline, queue.now + GRACE_MS) end
  end
end

-- The wait of Redisson's waiter at `place`, which is how far its deadline is past the previous one.
-- The head's counts from the end of the lease that it saw, which is unknown. Counting from now is
-- too high by at most that lease, or too low by how long ago it ended. So a wait that may well be
-- the default is taken to be exactly that.
local function wait_of(queue, place)
  local previous = queue.waiters[place - 1]
  local most = queue.waiters[place].deadline - (previous and previous.deadline or queue.now)
  local least = previous and most or most - redis.call('PTTL', key)
  if most > DEFAULT_WAIT_MS * 2 / 3 and least < DEFAULT_WAIT_MS + GRACE_MS then
    return DEFAULT_WAIT_MS
  end
  return math.max(most, 0)
end

-- The sum of the waits of Redisson's waiters before `place`, or nil if there are none.
local function waits_before(queue, place)
  local sum
  for i = 1, place - 1 do
    if not queue.waiters[i].expires then sum = (sum or 0) + wait_of(queue, i) end
  end
  return sum
end

-- Returns how much later it now expires. Its padding lasts while it is behind Redisson's waiters.
local function renew_waiter(own, expires, is_behind_redisson)
  local gained = math.max(expires - own.expires, 0)
  local padding = is_behind_redisson and math.max(own.deadline - own.expires, 0) or 0
  own.expires, own.renewed = own.expires + gained, true
  own.deadline = own.expires + padding
  return gained
end

-- Adds holdfast's waiter, or renews it.
local function wait_in_queue(queue, entry, description, lease)
  local waiters, place = queue.waiters, place_of(queue, entry)
  local expires = queue.now + lease
  if not place then
    local arrived = queue.now
    for _, waiter in ipairs(waiters) do arrived = math.max(arrived, (waiter.arrived or 0) + 1) end
    place = #waiters + 1
    waiters[place] = {entry = entry, deadline = expires + (waits_before(queue, place) or 0),
      expires = expires, arrived = arrived, description = description, push = 'RPUSH'}
  end
  move_followers(queue, place, renew_waiter(waiters[place], expires, waits_before(queue, place)))
end

local function save_waiter(waiter, now)
  if waiter.deadline ~= waiter.stored then
    redis.call('ZADD', deadlines_key, string.format('%.0f', waiter.deadline), waiter.entry)
  end
  if waiter.renewed then
    redis.call('HSET', ours_key, waiter.entry,
      digits(waiter.expires) .. ' ' .. digits(waiter.arrived) .. ' ' .. waiter.description)
    lengthen(ours_key, waiter.expires - now)
  end
end

-- Every waiter asks each second, so a crowd cannot afford read_queue() for each. This renews just
-- the one, if a live waiter of holdfast's is next ahead and none of Redisson's is next behind. The
-- first live waiter never qualifies, and so tidies for all. Returns whether it did, and whether any
-- of Redisson's waiters is ahead.
local function renew_in_place(entry, lease)
  local now = now_ms()
  local function read_live(it) return live_waiter(it, redis.call('HGET', ours_key, it), now) end
  local own = read_live(entry)
  if not own then return false end
  local entries, place, is_behind_redisson = redis.call('LRANGE', order_key, 0, -1), 1, false
  while entries[place] and entries[place] ~= entry do
    is_behind_redisson = is_behind_redisson or not waiter_id(entries[place])
    place = place + 1
  end
  local ahead, behind = entries[place - 1], entries[place + 1]
  own.stored = entries[place] and tonumber(redis.call('ZSCORE', deadlines_key, entry) or '')
  if not (own.stored and ahead and read_live(ahead)) or behind and not waiter_id(behind) then
    return false
  end
  own.deadline = own.stored
  renew_waiter(own, now + lease, is_behind_redisson)
  save_waiter(own, now)
  return true, is_behind_redisson
end

local function push_waiters(queue)
  for place = #queue.waiters, 1, -1 do
    local waiter = queue.waiters[place]
    if waiter.push then redis.call(waiter.push, order_key, waiter.entry) end
  end
end

-- Removals come last, for the sake of a slot that is migrating: see topology/request.h.
local function save_queue(queue)
  local is_shared, is_ours = false, false
  for _, waiter in ipairs(queue.waiters) do
    -- A claim that is sent again after it has expired is a new arrival, under the same entry.
    if queue.gone[waiter.entry] then redis.call('LREM', order_key, 0, waiter.entry) end
    queue.gone[waiter.entry] = nil
    save_waiter(waiter, queue.now)
    is_shared, is_ours = is_shared or not waiter.expires, is_ours or waiter.expires
  end
  push_waiters(queue)
  for _, name in ipairs({order_key, deadlines_key}) do
    if is_shared then
      redis.call('PERSIST', name)
    elseif is_ours then
      redis.call('PEXPIRE', name, LITTER_MS)
    end
  end
  for entry in pairs(queue.gone) do
    redis.call('LREM', order_key, 0, entry)
    redis.call('ZREM', deadlines_key, entry)
    if waiter_id(entry) then redis.call('HDEL', ours_key, entry) end
  end
end
