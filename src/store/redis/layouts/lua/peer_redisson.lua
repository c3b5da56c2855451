-- Redisson's RLock and RFencedLock.
-- include: peer.lua
-- include: redisson_mutex.lua
-- include: fair_wake.lua
local function beside(prefix)
  return prefix .. (string.find(key, '{', 1, true) and ':' .. key or ':{' .. key .. '}')
end

-- Nil if it is refused. Asking first keeps a refusal out of the ACL log, where the server can tell.
local function read_if_allowed(...)
  local known, allowed = pcall(redis.acl_check_cmd, ...)
  if known and not allowed then return end
  local reply = redis.pcall(...)
  if type(reply) ~= 'table' or not reply.err then return reply end
end

-- An RFairLock of the same name excludes this lock, but its waiters have channels of their own. Its
-- keys are in the lock's slot. They are not declared, since a release would then fail where an ACL
-- lacks them, and while the slot migrates.
local function wake_fair_waiters()
  local entries = read_if_allowed('LRANGE', beside('redisson_lock_queue'), '0', '-1')
  if not entries or #entries == 0 then return end
  wake_queue(entries, now_ms(), function(entry)
    return tonumber(read_if_allowed('ZSCORE', beside('redisson_lock_timeout'), entry) or '')
  end)
end

local function remove()
  redis.call('DEL', key)
  tell_redisson(0)
  wake_fair_waiters()
end

-- include: peer_actions.lua
return run()
