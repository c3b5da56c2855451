-- KEYS: the lock. Returns a row for each claim:
-- id, state, token, mode, limit, ms held, ms left, pid, host, label.
local key, clock = KEYS[1], redis.call('TIME')
-- include: format.lua
local rows = {}
for i, c in ipairs(live_claims(redis.call('TYPE', key).ok)) do
  local pid, host, label = string.match(c.holder, '^(%d+) (%S*) (.*)$')
  rows[i] = {c.id, c.state, tonumber(c.token), c.mode, c.limit, now - c.granted,
             c.expiry - now - 1, tonumber(pid) or 0, host or '', label or ''}
end
return rows
