-- Keeps waiters alive without going through their queues; format.lua describes what it reads.
-- KEYS: the locks. ARGV: id and waiting lease for each.
-- Returns two numbers for each: the ms that its lease has left, and the ms until a lease in its
-- queue may end. They are 0 for a claim that is not plainly waiting.
local KEYS, ARGV, call, tonumber = KEYS, ARGV, redis.call, tonumber
local byte, find, match = string.byte, string.find, string.match
local WAITING = byte('w')
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local written, live_key, live_summary

-- In a longer queue, finding the soonest expiry is left to the sweep, which serves all its waiters.
local SHORT_QUEUE = 8

-- Sets the claim's expiry, and returns the queue's soonest.
local function extend(key, id, claim, summary, expiry)
  local counts, holders, head, tail, soonest, latest =
    match(summary, '^(1 (%d+) %d+ %d+ %d+ (%d+) (%d+) )(%d+) (%d+)$')
  soonest, latest = tonumber(soonest), tonumber(latest)
  if holders + tail - head < SHORT_QUEUE then
    local fields = call('HGETALL', key)
    soonest = expiry
    for i = 1, #fields, 2 do
      if #fields[i] == 32 and fields[i] ~= id then
        soonest = math.min(soonest, tonumber(match(fields[i + 1], '^%d+')))
      end
    end
  end
  if soonest <= now then return soonest end
  local text = string.format('%d', expiry)
  call('HSET', key, id, text .. string.sub(claim, find(claim, ' ', 1, true), -1),
    '#', string.format('%s%d %d', counts, soonest, math.max(latest, expiry)))
  if expiry > latest then call('PEXPIREAT', key, text) end
  written = true
  return soonest
end

-- It raises an error if the claim is not there, or the queue has another format.
local function look(key, id, lease)
  local fields = call('HMGET', key, '#', id)
  local summary, claim = fields[1], fields[2]
  local _, before_id, expiry = find(claim, '^(%d+) %d+ 1 ')
  expiry = tonumber(expiry)
  local soonest = tonumber(match(summary, '^1 %d+ %d+ %d+ %d+ %d+ %d+ (%d+) '))
  if byte(claim, before_id + 34) ~= WAITING or expiry <= now then return 0, 0 end
  if expiry - now <= lease / 2 or soonest <= now then
    expiry = math.max(expiry, now + lease)
    soonest = extend(key, id, claim, summary, expiry)
    if soonest <= now then return 0, 0 end
  end
  live_key, live_summary = key, summary
  return expiry - now, soonest - now
end

local reply = {}
for i = 1, #KEYS do
  local ran, left, retry = pcall(look, KEYS[i], ARGV[2 * i - 1], tonumber(ARGV[2 * i]))
  reply[2 * i - 1], reply[2 * i] = ran and left or 0, ran and retry or 0
end

-- The replicas may not have the leases that were only read. Acknowledging any later write shows
-- that they do.
if live_key and not written then
  call('PEXPIREAT', live_key, match(live_summary, '%d+$'))
end
return reply
