-- Reserves `count` numbers from a bucket's counter, and returns the first. The clock in
-- microseconds is their floor, so they go on rising after a server comes back empty.
-- Lua's own conversions round to 14 digits; only '%d' is exact.
local function mint(counter, clock, count)
  local first = clock[1] * 1000000 + clock[2]
  local stored = redis.call('GET', counter)
  local last = tonumber(stored or first - 1)
  -- A counter is a recent time, so anything far smaller is the application's own.
  if stored and not (last and last * 1000000 >= first) then
    error("HOLDFAST_INVALID the key '" .. counter .. "' holds something other than holdfast's " ..
      'counter; use another namespace HOLDFAST_END')
  end
  first = math.max(first, last + 1)
  redis.call('SET', counter, string.format('%d', first + count - 1))
  return string.format('%d', first)
end
