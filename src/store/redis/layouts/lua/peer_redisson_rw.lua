--!df flags=allow-undeclared-keys
-- That line is for Dragonfly: the readers' lease keys are known only from the hash.
--
-- Redisson's RReadWriteLock: a hash with `mode`, read or write, and the depth of each READER and of
-- WRITER:write. Every level of a read hold has a lease in a key of its own, and the hash expires
-- with the longest.
--
-- Redisson 3.52 renews the wrong lease keys when a client re-enters a read lock or holds several.
-- So a reader of Redisson's counts as live while the hash lasts, and nothing here shortens that.
-- include: peer.lua
local tagged = string.find(key, '{', 1, true) and key or '{' .. key .. '}'

local function lease_key(owner, level)
  return tagged .. ':' .. owner .. ':rwlock_timeout:' .. level
end

-- Nil for a dead reader. While a slot migrates, the lease key may only be on the other node, and
-- naming both keys in one command then makes the server refuse instead of calling it absent.
local function read_lease_left(owner)
  local lease = lease_key(owner, 1)
  if redis.call('EXISTS', key, lease) == 2 then return redis.call('PTTL', lease) end
end

local dead = {}

local function holders()
  local kind = redis.call('TYPE', key).ok
  if kind == 'none' then return {} end
  local mode = kind == 'hash' and redis.call('HGET', key, 'mode')
  if mode ~= 'read' and mode ~= 'write' then return end

  local fields, found, whole = redis.call('HGETALL', key), {}, redis.call('PTTL', key)
  if not redisson_layout(fields) then return end
  for i = 1, #fields, 2 do
    local owner = fields[i]
    if owner ~= 'mode' then
      local writer = mode == 'write' and string.match(owner, '^(.*):write$')
      local left = whole
      if not writer and id_of(owner) then left = read_lease_left(owner) end
      if left then
        found[#found + 1] = holder(writer or owner, not writer, math.min(left, whole))
      else
        dead[#dead + 1] = owner
      end
    end
  end
  return found
end

local function extend(held, lease)
  if held.shared then lengthen(lease_key(held.owner, 1), lease) end
  lengthen(key, lease)
end

-- Redisson lets a writer in only once the hash has gone, whatever the readers' own leases say.
local function admits(shared)
  return shared and redis.call('HGET', key, 'mode') == 'read'
end

local function field(owner, shared)
  return shared and owner or owner .. ':write'
end

local function grant(owner, shared, lease)
  if shared then redis.call('SET', lease_key(owner, 1), 1, 'PX', lease) end
  redis.call('HSET', key, 'mode', shared and 'read' or 'write', field(owner, shared), 1)
  lengthen(key, lease)
end

local function replace(held, by)
  grant(by.owner, by.shared, math.max(held.left, 1))
  if by.owner == held.owner and by.shared == held.shared then return end
  redis.call('HDEL', key, field(held.owner, held.shared))
  if held.shared then
    redis.call('DEL', lease_key(held.owner, 1))
  elseif by.shared then
    tell_redisson(1)
  end
end

local function set_lease(held, lease, alone)
  if held.shared then redis.call('PEXPIRE', lease_key(held.owner, 1), lease) end
  if alone then redis.call('PEXPIRE', key, lease) else lengthen(key, lease) end
end

-- Message 0 wakes one waiter in each Redisson client, and 1 all of them.
local function remove(leaving, staying)
  for _, held in ipairs(leaving) do
    if held.shared then
      for level = 1, tonumber(redis.call('HGET', key, held.owner)) do
        redis.call('DEL', lease_key(held.owner, level))
      end
      dead[#dead + 1] = held.owner
    end
  end
  local longest = 0
  for _, held in ipairs(staying) do longest = math.max(longest, held.left) end
  if #staying == 0 then
    redis.call('DEL', key)
    tell_redisson(leaving[1].shared and 0 or 1)
  else
    for _, owner in ipairs(dead) do redis.call('HDEL', key, owner) end
    if longest > 0 then redis.call('PEXPIRE', key, longest) end
  end
end

-- include: peer_actions.lua
return run()
