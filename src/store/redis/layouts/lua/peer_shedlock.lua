-- ShedLock's string, ADDED:TIME@HOST:UUID. In place of the UUID, holdfast writes
--   KEPT_UNTIL LEASE_END OWNER
-- and the key expires at the later of those two times. KEPT_UNTIL is the grant plus at_least=. A
-- release makes LEASE_END 0. Past LEASE_END the hold is over, and the key only lingers: it keeps
-- everyone out, and has no owner for a claim, a renewal or a handle to find.
-- include: peer.lua
-- include: plain_channel.lua
-- include: iso_time.lua
local now = now_ms()
local kept_until, lease_end = 0, 0

local function holders()
  local kind = redis.call('TYPE', key).ok
  if kind == 'none' then return {} end
  if kind ~= 'string' then return end
  local value, left = redis.call('GET', key), redis.call('PTTL', key)
  local added, kept, ends, owner = string.match(value, '^(ADDED:%S*):(%d+) (%d+) (holdfast 1 .*)$')
  if not added then
    if id_of(value) then lease_end = now + left end -- written with compat=setnx
    return {holder(value, false, left)}
  end
  kept_until, lease_end = tonumber(kept), tonumber(ends)
  if lease_end <= now then return {{owner = added, left = left, lingers = true}} end
  return {holder(owner, false, left < 0 and left or math.min(left, lease_end - now))}
end

local function write(owner)
  local granted, who = string.match(owner, '^holdfast 1 %x+ %d+ (%d+) %d+ (%S*)')
  local host = string.sub(who, 1, (string.find(who, '\0', 1, true) or 0) - 1)
  local value = 'ADDED:' .. to_iso(tonumber(granted)) .. '@' .. host .. ':' .. digits(kept_until) ..
    ' ' .. digits(lease_end) .. ' ' .. owner
  ignore_maxmemory() -- a grant has already had to write the counter
  redis.call('SET', key, value, 'PX', digits(math.max(kept_until, lease_end, now + 1) - now))
end

local function admits()
  return false
end

local function set_lease(held, lease)
  lease_end = now + tonumber(lease)
  write(held.owner)
end

local function grant(owner, _, lease)
  set_lease({owner = owner}, lease)
end

local function extend(held, lease)
  set_lease(held, math.max(lease_end - now, tonumber(lease)))
end

local function replace(_, by)
  write(by.owner)
end

-- Waiters are told even if the key lingers, since it now ends sooner than they last heard.
local function remove(leaving)
  lease_end = 0
  if kept_until > now then write(leaving[1].owner) else redis.call('DEL', key) end
  announce_release()
end

-- include: peer_actions.lua
local claim, release, revoke, inspect =
  actions.claim, actions.release, actions.revoke, actions.inspect

-- When, by which host, and with which UUID. Older versions write none.
local function parse(value)
  local time, rest = string.match(value, '^ADDED:([^@]*)@(.*)$')
  local added = time and from_iso(time)
  if not added then return end
  local host, uuid = string.match(rest, '^(.*):(' .. UUID .. ')$')
  return added, host or rest, uuid or ''
end

function actions.claim(id, description, mode, tokens, lease, at_least)
  if held and #held == 0 then kept_until = at_least == '0' and 0 or now + tonumber(at_least) end
  local reply = claim(id, description, mode, tokens, lease)
  if held and held[1] and held[1].lingers then reply[2] = 1 end -- so there is no need to poll
  return reply
end

-- A token of 0 means that the client gave up without hearing of the grant, so no job has run.
function actions.release(id, token)
  if token == '0' then kept_until = 0 end
  return release(id)
end

-- With a token this is also the release of a keyed hold, so the key lingers. Without, it goes.
function actions.revoke(token, compat)
  if token ~= '0' or not held then return revoke(token, compat) end
  if held[1] and not id_of(held[1].owner) and not parse(held[1].owner) then
    return redis.error_reply("HOLDFAST_INVALID the key '" .. key .. "' holds a string that is " ..
      "not ShedLock's, so it may be data; if it is a lock, delete it with redis-cli")
  end
  kept_until = 0
  return remove_where(function() return true end)
end

function actions.inspect(listing)
  local it = held and held[1]
  if not it or id_of(it.owner) then return inspect(listing) end
  local added, host, uuid = parse(it.owner)
  if not added then return listing and {} or inspect() end
  return {{uuid, '0', EXCLUSIVE, math.max(now - added, 0), it.left, 0, host,
    it.lingers and 'ended; kept for at_least' or ''}}
end

return run()
