-- The stored form of the lock `key`. One key holds it all, so eviction and slot migration take
-- the whole of it or none. Needs `clock`, the reply to TIME.
--
-- A lone holder is a string that expires with its lease:
--   1 ID STATE TOKEN GRANTED_AT MODE+LIMIT PID HOST LABEL      STATE: h(eld), w(aiting), r(evoked)
-- HOST ends in a NUL and the user, so it must not pass through string.format().
-- A second claim turns it into a hash:
--   #     1 HOLDERS EXCLUSIVE SHARERS LIMIT HEAD TAIL SOONEST LATEST
--   ID    EXPIRY SLOT and then the string above
--   SLOT  the ID of the waiter in that place; slots run from HEAD to TAIL, with gaps
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function refuse(text)
  local format = tonumber(string.match(text or '', '^(%d%d?) '))
  if format and format > 1 then
    error('HOLDFAST_UNSUPPORTED the lock has format ' .. format ..
      ', from a newer holdfast; upgrade this one HOLDFAST_END')
  end
  error('WRONGTYPE')
end

local function decode(text, expiry, slot)
  local id, state, token, granted, mode, limit, holder =
    string.match(text, '^1 (%x+) ([hwr]) (%d+) (%d+) ([xs])(%d+) (.*)$')
  if not id then refuse(text) end
  return {id = id, state = state, token = token, granted = tonumber(granted), mode = mode,
          limit = tonumber(limit), holder = holder, expiry = expiry, slot = slot}
end

local function decode_field(text)
  local expiry, slot, rest = string.match(text, '^(%d+) (%d+) (.*)$')
  if not expiry then refuse(nil) end
  return decode(rest, tonumber(expiry), tonumber(slot))
end

local function decode_summary(text)
  local holders, exclusive, sharers, limit, head, tail, soonest, latest =
    string.match(text or '', '^1 (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+) (%d+)$')
  if not holders then refuse(text) end
  return {holders = tonumber(holders), exclusive = tonumber(exclusive),
          sharers = tonumber(sharers), limit = tonumber(limit), head = tonumber(head),
          tail = tonumber(tail), soonest = tonumber(soonest), latest = tonumber(latest)}
end

-- The claims whose leases still run: holders first, then waiters in order. Reads only.
local function live_claims(kind)
  if kind == 'none' then return {} end
  if kind ~= 'hash' then
    -- If somebody took the expiry away, the longest lease is the only safe guess.
    local left = redis.call('PTTL', key)
    return {decode(redis.call('GET', key), now + (left < 0 and 86400000 or left) + 1, 0)}
  end
  decode_summary(redis.call('HGET', key, '#'))
  local fields, claims = redis.call('HGETALL', key), {}
  for i = 1, #fields, 2 do
    if #fields[i] == 32 then
      local claim = decode_field(fields[i + 1])
      if claim.expiry > now then claims[#claims + 1] = claim end
    end
  end
  table.sort(claims, function(a, b)
    if a.slot ~= b.slot then return a.slot < b.slot end
    return tonumber(a.token) < tonumber(b.token)
  end)
  return claims
end
