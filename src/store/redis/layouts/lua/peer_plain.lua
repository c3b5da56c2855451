-- A string that holds its owner and expires with the lease: Spring, redis-py, SET NX PX.
-- include: peer.lua
local function holders()
  local kind = redis.call('TYPE', key).ok
  if kind == 'none' then return {} end
  if kind == 'string' then
    return {holder(redis.call('GET', key), false, redis.call('PTTL', key))}
  end
end

local function admits()
  return false
end

local function grant(owner, _, lease)
  redis.call('SET', key, owner, 'PX', lease)
end

local function extend(_, lease)
  lengthen(key, lease)
end

-- The channel is REGISTRY-channel:KEY. Spring before 6.4.8 and 6.5.3 listens on REGISTRY-channel.
local function remove()
  redis.call('DEL', key)
  redis.pcall('PUBLISH', channel, key)
  redis.pcall('PUBLISH', string.sub(channel, 1, -#key - 2), key)
end

-- include: peer_actions.lua
