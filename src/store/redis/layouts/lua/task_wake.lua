-- Wakes up to `count` idle claims, passing over those whose clients hear nothing. Idle claims also
-- look by themselves each second, so this may give up, and a refusal here fails nothing.
local function wake(count)
  -- include: announce.lua
  for _ = 1, 64 do
    local claim = count > 0 and
      try('ZRANGEBYSCORE', index, text(IDLE + now + 1), '8199999999999999', 'LIMIT', '0', '1')[1]
    if not claim or try('ZREM', index, claim) ~= 1 then return end
    if announce(tasks, claim, '0') ~= 0 then count = count - 1 end
  end
end
