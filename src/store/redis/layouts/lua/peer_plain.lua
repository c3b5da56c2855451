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

local function replace(_, by)
  redis.call('SET', key, by.owner, 'KEEPTTL')
end

local function set_lease(_, lease)
  redis.call('PEXPIRE', key, lease)
end

-- The channel is REGISTRY-channel:KEY. Spring before 6.4.8 and 6.5.3 listens on REGISTRY-channel.
-- Where PUBLISH is sharded, neither can be reached unless the key has a hash tag. So holdfast also
-- listens on REGISTRY-channel:{KEY}, which is in the key's slot.
local function remove()
  redis.call('DEL', key)
  local shared = string.sub(channel, 1, -#key - 2)
  local heard = redis.pcall('PUBLISH', channel, key)
  redis.pcall('PUBLISH', shared, key)
  if (type(heard) ~= 'number' or heard == 0) and not string.find(key, '[{}]') then
    redis.pcall('PUBLISH', shared .. ':{' .. key .. '}', key)
  end
end

-- include: peer_actions.lua
