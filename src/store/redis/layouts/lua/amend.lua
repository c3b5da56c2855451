-- Changes a hold. KEYS: the lock. ARGV: id, token, lease (0 to keep it), the limit to share it with
-- (-1 to keep its mode), and the label if that changes. Returns 1, or 0 if it is gone or revoked.
local key, clock = KEYS[1], redis.call('TIME')
local id, token, lease, limit, label = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5]
-- include: queue.lua
local c = get(id)
if not c or c.token ~= token or c.state ~= 'h' then
  save()
  return 0
end
if limit >= 0 and q.sharers > 0 and q.limit ~= limit then
  save()
  return redis.error_reply(string.format('HOLDFAST_INVALID the lock has shared claims with a ' ..
    'limit of %d, not %d (0 is no limit)', q.limit, limit))
end

if limit >= 0 and c.mode == 'x' then
  c.mode, c.limit = 's', limit
  q.exclusive, q.sharers, q.limit = q.exclusive - 1, q.sharers + 1, limit
end
if label then c.holder = string.match(c.holder, '^%d+ %S* ') .. label end
if lease > 0 then
  c.expiry = now + lease
  if q.holders == 1 and q.head > q.tail then q.latest = c.expiry end
end
put(c)
admit()
save()
return 1
