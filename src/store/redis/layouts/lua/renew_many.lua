-- KEYS: the locks. ARGV: id, token and lease for each. Returns each one's result.
-- include: attempt.lua
local function renew(key, id, token, lease)
  -- include: renew_step.lua
end

local results = {}
for i, key in ipairs(KEYS) do
  results[i] = attempt(renew, key, ARGV[3 * i - 2], ARGV[3 * i - 1], tonumber(ARGV[3 * i]))
end
return results
