-- KEYS: the locks. ARGV: id, token and lease for each. Returns each one's result.
-- include: attempt.lua
-- include: in_place.lua
local function renew(key, id, token, lease)
  -- include: renew_step.lua
end

-- For a holder in a queue where nothing has expired.
local function renew_in_place(key, id, token, lease)
  local claim, summary, state_at, expiry, soonest = read(key, id)
  if not claim or soonest <= now then return end
  if find(claim, 'h ' .. token .. ' ', state_at, true) ~= state_at then return end
  write(key, id, claim, summary, math.max(expiry, now + lease), sub(summary, -27, -15))
  return 1
end

local results, lone = {}, call('MGET', unpack(KEYS))
for i, key in ipairs(KEYS) do
  local id, token, lease = ARGV[3 * i - 2], ARGV[3 * i - 1], tonumber(ARGV[3 * i])
  results[i] = not lone[i] and attempt(renew_in_place, key, id, token, lease) or
    attempt(renew, key, id, token, lease)
end
return results
