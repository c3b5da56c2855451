-- Keeps waiters alive. KEYS: the locks. ARGV: id and waiting lease for each.
-- Returns two numbers for each: the ms that its lease has left, and the ms until a lease in its
-- queue may end. They are 0 for a claim that is not plainly waiting.
-- include: in_place.lua
local KEYS, ARGV, WAITING = KEYS, ARGV, byte('w')
local written, live_key, live_summary

-- In a longer queue, finding the soonest expiry is left to the sweep, which serves all its waiters.
local SHORT_QUEUE = 8

-- The queue's soonest expiry once the claim has this one, as text and as a number.
local function soonest_with(key, id, summary, expiry)
  local holders, head, tail = string.match(summary, '^1 (%d+) %d+ %d+ %d+ (%d+) (%d+) ')
  if holders + tail - head >= SHORT_QUEUE then
    return sub(summary, -27, -15), tonumber(sub(summary, -27, -15))
  end
  local fields, text, soonest = call('HGETALL', key), texts[expiry], expiry
  for i = 1, #fields, 2 do
    if #fields[i] == 32 and fields[i] ~= id then
      local its_text = string.match(fields[i + 1], '^%d+')
      local its = tonumber(its_text)
      if its < soonest then text, soonest = its_text, its end
    end
  end
  return text, soonest
end

local function look(key, id, lease)
  local claim, summary, state_at, expiry, soonest = read(key, id)
  if not claim or byte(claim, state_at) ~= WAITING then return end
  if expiry - now <= lease / 2 or soonest <= now then
    local text
    expiry = math.max(expiry, now + lease)
    text, soonest = soonest_with(key, id, summary, expiry)
    if soonest <= now then return end
    write(key, id, claim, summary, expiry, text)
    written = true
  end
  live_key, live_summary = key, summary
  return expiry - now, soonest - now
end

local reply, lease_text, lease = {}, nil, nil
for i = 1, #KEYS do
  if ARGV[2 * i] ~= lease_text then lease_text, lease = ARGV[2 * i], tonumber(ARGV[2 * i]) end
  local ran, left, retry = pcall(look, KEYS[i], ARGV[2 * i - 1], lease)
  reply[2 * i - 1], reply[2 * i] = ran and left or 0, ran and retry or 0
end

-- The replicas may not have the leases that were only read. Acknowledging any later write shows
-- that they do.
if live_key and not written then call('PEXPIREAT', live_key, sub(live_summary, -13)) end
return reply
