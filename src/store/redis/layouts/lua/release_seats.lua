-- Releases a claim with several permits: see store/seats.h. KEYS: the lock. ARGV: id, permits, and
-- the `match` of hfi_seats_match(). Returns 1, or 0 if any seat was gone or revoked.
local key, id, count, match = KEYS[1], ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
if redis.call('MGET', key)[1] then return 0 end -- seats are always in a hash

local clock = redis.call('TIME')
-- include: seat_id.lua
-- include: queue.lua
-- A full server lets a script go on writing once it has begun with a write that needs no memory.
redis.call('PEXPIREAT', key, q.latest)
local last, held = get(id), 0
if match ~= 0 or not last or last.state == 'w' then
  -- An earlier claim with the same key may have had more seats.
  for index = 0, match < 0 and count - 1 or 63 do
    local c = get(seat_id(id, index))
    if c and (match <= 0 or c.token + index == match) then
      remove(c)
      if c.state ~= 'r' then held = held + 1 end
    end
  end
  admit()
end
save()
return held >= count and 1 or 0
