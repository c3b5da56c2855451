-- What the layouts of other libraries share. KEYS[1] is the lock, and ARGV[1] the channel on which
-- a release is announced.
--
-- Each library writes an owner into its lock and treats other owners as opaque. holdfast's is
--   holdfast 1 ID TOKEN GRANTED_AT PID HOST LABEL
-- so a hold needs no key beside the peer's own.
local key, channel = KEYS[1], ARGV[1]
-- include: redisson_layout.lua

-- The roles of a claim, as peer_admin.c reads them.
local EXCLUSIVE, SHARED, WAITING = 0, 1, 2

local function now_ms()
  local clock = redis.call('TIME')
  return clock[1] * 1000 + math.floor(clock[2] / 1000)
end

-- Lua's own conversion may round, or add a fraction.
local function digits(number)
  return string.format('%d', number)
end

local function id_of(owner)
  return string.match(owner, '^holdfast 1 (%x+) ')
end

local function token_of(owner)
  return string.match(owner, '^holdfast 1 %x+ (%d+) ')
end

-- `left` is in milliseconds, or -1 for a hold that never expires.
local function holder(owner, shared, left)
  return {owner = owner, shared = shared, left = left}
end

-- It always writes, so that replicas have something to acknowledge.
local function lengthen(name, lease)
  redis.call('PEXPIRE', name, math.max(redis.call('PTTL', name), tonumber(lease)))
end

-- A full server lets a script go on writing once it has begun with a write that needs no memory.
local function ignore_maxmemory()
  if redis.call('PTTL', key) > 0 then lengthen(key, 1) end
end

-- Redisson listens with SUBSCRIBE or, on a Cluster, SSUBSCRIBE. A server may lack or forbid either.
local function tell_redisson(message, on)
  redis.pcall('PUBLISH', on or channel, message)
  redis.pcall('SPUBLISH', on or channel, message)
end
