-- A claim with several permits: see store/seats.h. KEYS, ARGV and the result are those of
-- claim.lua, with the number of seats for `tokens`, then 1 if the claim is keyed, and its token if
-- it has queued, or 0. The result is about the last seat, and is 0 if only some are left.
-- include: mint.lua
-- include: seat_id.lua
local clock, key, counter = redis.call('TIME'), KEYS[1], KEYS[2]
local id, holder, count = ARGV[1], ARGV[2], tonumber(ARGV[3])
local lease, waiting_lease, keyed = tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6] == '1'
local _, first = mint(counter, clock, ARGV[3])
-- include: queue.lua

local function invalid(...)
  save()
  return redis.error_reply('HOLDFAST_INVALID ' .. string.format(...))
end

local last, found, revoked = get(id), {}, false
for index = 0, count - 1 do
  local c = get(seat_id(id, index))
  if c then found[#found + 1], revoked = c, revoked or c.state == 'r' end
end

if #found == 0 then
  local limit = tonumber(string.match(holder, '^s(%d+) '))
  if q.sharers > 0 and limit ~= q.limit then
    return invalid('the lock is shared with a limit of %d, and this claim asks for %d (0 is no ' ..
      'limit)', q.limit, limit)
  end
  local all_fit = q.head > q.tail and q.exclusive == 0 and q.holders + count <= limit
  if not all_fit and waiting_lease == 0 then
    save()
    return {0, q.soonest - now}
  end
  for i = 1, count do
    local start = string.format('1 %s h %d %d ', seat_id(id, count - i), first + i - 1, now)
    last = decode(start .. holder, now + (all_fit and lease or waiting_lease), 0)
    if q.head <= q.tail or not fits(last) then last.state, last.granted = 'w', 0 end
    add(last)
  end
elseif #found == count and not revoked then
  for _, c in ipairs(found) do extend(c, last.state == 'h' and lease or waiting_lease) end
elseif keyed and not revoked and last and last.state == 'h' then
  if tonumber(last.token) ~= tonumber(ARGV[7]) then
    return invalid('this id holds the lock already, with permits: %d, not %d', #found, count)
  end
  -- A break has removed seats that this waiter had reserved. Its withdrawal would spare the rest.
  for _, c in ipairs(found) do remove(c) end
  admit()
  save()
  return 0
else
  save()
  return 0
end
save()
return last.state == 'h' and tonumber(last.token) or {tonumber(last.token), q.soonest - now}
