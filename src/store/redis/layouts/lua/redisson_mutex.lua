-- Redisson's exclusive locks: a hash from the one owner to its depth, which expires with the lease.
-- holdfast re-enters locally, so its depth is always 1 and every request can be repeated.
local function holders()
  local kind = redis.call('TYPE', key).ok
  if kind == 'none' then return {} end
  if kind == 'hash' and redis.call('HLEN', key) == 1 then
    local fields = redis.call('HGETALL', key)
    if redisson_layout(fields) == 'redisson' then
      return {holder(fields[1], false, redis.call('PTTL', key))}
    end
  end
end

local function admits()
  return false
end

local function grant(owner, _, lease)
  redis.call('HSET', key, owner, 1)
  redis.call('PEXPIRE', key, lease)
end

local function extend(_, lease)
  lengthen(key, lease)
end

local function replace(held, by)
  redis.call('HSET', key, by.owner, 1)
  if by.owner ~= held.owner then redis.call('HDEL', key, held.owner) end
end

local function set_lease(_, lease)
  redis.call('PEXPIRE', key, lease)
end
