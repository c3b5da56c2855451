-- KEYS: the lock. ARGV: token (0 for every holder), 1 to remove at once. Returns how many matched.
local key, clock = KEYS[1], redis.call('TIME')
-- include: queue.lua
-- The summary is written first, since a rebuilt hash has none and cannot be read without it.
save()
local matched = 0
for _, c in ipairs(live_claims(q.holders > 0 and 'hash' or 'none')) do
  if c.state ~= 'w' and (ARGV[1] == '0' or ARGV[1] == c.token) then
    matched = matched + 1
    c.state = 'r'
    if ARGV[2] == '1' then remove(c) else put(c) end
  end
end
admit()
save()
return matched
