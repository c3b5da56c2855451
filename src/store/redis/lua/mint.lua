-- Reserves `count` numbers from the bucket's counter, KEYS[2], and returns the first. The clock in
-- microseconds is their floor, so they go on rising after a server comes back empty.
-- Lua's own conversions round to 14 digits; only '%d' is exact.
local function mint(clock, count)
  local first = clock[1] * 1000000 + clock[2]
  local last = redis.call('SET', KEYS[2], string.format('%d', first + count - 1), 'GET')
  if last and tonumber(last) >= first then
    first = tonumber(last) + 1
    redis.call('SET', KEYS[2], string.format('%d', first + count - 1))
  end
  return string.format('%d', first)
end
