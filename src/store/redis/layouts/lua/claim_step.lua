-- One claim, as the end of a script or a function. Needs mint(), and `clock`, `key`, `counter`,
-- `id`, `holder` ("MODE+LIMIT PID HOST LABEL"), `tokens`, `lease` and `waiting_lease` (0 for a try).
-- Returns the token if granted, 0 if revoked, and otherwise {token, ms until a lease may end}.
local token, first, micros = mint(counter, clock, tokens)
local fresh = '1 ' .. id .. ' h ' .. token .. ' ' .. string.sub(micros, 1, -4) .. ' ' .. holder
if redis.call('SET', key, fresh, 'NX', 'PX', lease) then return first end

-- include: queue.lua
lease, waiting_lease = tonumber(lease), tonumber(waiting_lease)
local c = get(id)
if not c then
  c = decode(fresh, now + lease, 0)
  if c.mode == 's' and q.sharers > 0 and c.limit ~= q.limit then
    save()
    return redis.error_reply(string.format('HOLDFAST_INVALID the lock is shared with a limit ' ..
      'of %d, and this claim asks for %d (0 is no limit)', q.limit, c.limit))
  end
  if q.head <= q.tail or not fits(c) then
    c.state, c.granted, c.expiry = 'w', 0, now + waiting_lease
  end
  if c.expiry > now then add(c) end
elseif c.state ~= 'r' then
  extend(c, c.state == 'h' and lease or waiting_lease)
end
save()
if c.state == 'w' then return {tonumber(c.token), q.soonest - now} end
return c.state == 'h' and tonumber(c.token) or 0
