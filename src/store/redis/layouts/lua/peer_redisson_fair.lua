-- Redisson's RFairLock: an RLock that only the head of a queue may take. A renewal or an amendment
-- is given the lock's key alone.
-- include: peer.lua
-- include: redisson_mutex.lua
-- include: fair_wake.lua
-- include: fair_queue.lua
local function entry_of(id)
  return 'holdfast:' .. id
end

local function offer_turn(queue)
  local entries, deadlines = {}, {}
  for place, waiter in ipairs(queue.waiters) do
    entries[place], deadlines[waiter.entry] = waiter.entry, waiter.deadline
  end
  wake_queue(entries, queue.now, function(entry) return deadlines[entry] end)
end

local function remove()
  ignore_maxmemory()
  local queue = read_queue(false)
  spare_waiters(queue)
  save_queue(queue)
  redis.call('DEL', key)
  offer_turn(queue)
  tell_redisson(0) -- for those who wait for it as a plain RLock
end

-- include: peer_actions.lua
local claim, release, inspect = actions.claim, actions.release, actions.inspect

-- {ms until it is worth asking again or -1, whether only holdfast is ahead, 0}
local function refusal(left, is_behind_redisson)
  local redisson_holds = held[1] and not id_of(held[1].owner)
  local only_holdfast = not (is_behind_redisson or redisson_holds)
  return {math.floor(math.min(left, DEFAULT_WAIT_MS)), only_holdfast and 1 or 0, 0}
end

-- `wait_lease` is 0 for a try.
function actions.claim(id, description, mode, tokens, lease, wait_lease)
  if not held or find(id) then return claim(id, description, mode, tokens, lease) end
  local is_free, entry = #held == 0, entry_of(id)
  if wait_lease ~= '0' then
    local renewed, is_behind_redisson = renew_in_place(entry, tonumber(wait_lease))
    if renewed then return refusal(-1, is_behind_redisson) end
  end
  local queue = read_queue(is_free)
  local head = queue.waiters[1]
  if is_free and (not head or head.entry == entry) then
    local token = claim(id, description, mode, tokens, lease)
    leave_queue(queue, entry)
    spare_waiters(queue)
    save_queue(queue)
    return token
  end

  if not is_free then spare_waiters(queue) end
  if wait_lease ~= '0' then wait_in_queue(queue, entry, description, tonumber(wait_lease)) end
  save_queue(queue)
  -- The head may be a late copy of this client's earlier claim. Waking that would make it spin.
  if is_free and client_of(head.entry) ~= client_of(entry) then offer_turn(queue) end
  local left = is_free and (head.expires or head.deadline) - queue.now or held[1].left
  return refusal(left, waits_before(queue, place_of(queue, entry) or 1))
end

function actions.withdraw(id)
  local is_free = held and #held == 0
  local queue = read_queue(is_free)
  local waited = leave_queue(queue, entry_of(id))
  save_queue(queue)
  if is_free then offer_turn(queue) end
  return waited and 1 or 0
end

function actions.release(id)
  return find(id) and release(id) or actions.withdraw(id)
end

function actions.inspect(listing)
  local rows = inspect(listing)
  if not held or #KEYS == 1 then return rows end
  local queue = read_queue(#held == 0)
  for _, waiter in ipairs(queue.waiters) do
    local pid, host, label = string.match(waiter.description or '', '^(%d+) (%S*) (.*)$')
    local id = waiter_id(waiter.entry) or string.match(waiter.entry, '^' .. UUID .. ':%-?%d+$')
    rows[#rows + 1] = {id or '', '0', WAITING, -1,
      waiter.expires and waiter.expires - queue.now or -1, tonumber(pid or 0), host or '',
      label or ''}
  end
  return rows
end

return run()
