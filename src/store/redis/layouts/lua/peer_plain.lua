-- A string that holds its owner and expires with the lease: Spring, redis-py, SET NX PX.
-- include: peer.lua
-- include: plain_channel.lua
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

local function remove()
  redis.call('DEL', key)
  announce_release()
end

-- include: peer_actions.lua
return run()
