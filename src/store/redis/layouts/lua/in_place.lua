-- Reads and extends one claim in a queue without loading the queue, at a third of the cost.
-- format.lua describes what is stored. For speed this takes times to have 13 digits, as they do
-- until the year 2286. It gives up on anything unusual, which is then left to queue.lua.
local call, tonumber, byte, find, sub = redis.call, tonumber, string.byte, string.find, string.sub
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local SPACE, FORMAT = byte(' 1', 1, 2)

-- Gives the claim's field, the summary, where the claim's state is in its field, its expiry and
-- the queue's soonest. It raises an error if the claim is not there, and gives nothing if it has
-- expired or the queue has another format.
local function read(key, id)
  local fields = call('HMGET', key, '#', id)
  local summary, claim = fields[1], fields[2]
  local format, after_format = byte(summary, 1, 2)
  if format ~= FORMAT or after_format ~= SPACE or byte(summary, -28) ~= SPACE or
      byte(claim, 14) ~= SPACE then
    return
  end
  local expiry = tonumber(sub(claim, 1, 13))
  if expiry <= now then return end
  return claim, summary, find(claim, id, 15, true) + 33, expiry, tonumber(sub(summary, -27, -15))
end

-- Most times in one script are the same, and formatting them is slow.
local texts = setmetatable({}, {__index = function(texts, time)
  texts[time] = string.format('%d', time)
  return texts[time]
end})

-- Sets the claim's expiry, and the queue's soonest, which is text.
local function write(key, id, claim, summary, expiry, soonest)
  local latest = sub(summary, -13)
  local is_latest = expiry > tonumber(latest)
  if is_latest then latest = texts[expiry] end
  call('HSET', key, id, texts[expiry] .. sub(claim, 14),
    '#', sub(summary, 1, -28) .. soonest .. ' ' .. latest)
  if is_latest then call('PEXPIREAT', key, latest) end
end
