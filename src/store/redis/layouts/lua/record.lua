-- A record, KEYS[1], is a hash of format, version, value and fence. An absent one that must
-- remember a fence has no version or value. KEYS[2] is its counter, and only a put names it.
-- ARGV: get, put or delete; fence; expected version; value.
-- Returns {'ok', version, value} or {'absent'}, {'conflict'} or {'fenced'}.
-- include: mint.lua
local key, action, fence, expected = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local format, version, seen = unpack(redis.call('HMGET', key, 'format', 'version', 'fence'))
if not format and redis.call('TYPE', key).ok ~= 'none' then error('WRONGTYPE') end
if format and format ~= '1' then
  return redis.error_reply('HOLDFAST_UNSUPPORTED the record has format ' .. format ..
    ', from a newer holdfast; upgrade this one')
end

-- Fences are compared as digits, because a Lua number cannot hold every 64-bit integer.
-- The same fence is written again, because the replicas may not have acknowledged it before.
if fence ~= '0' then
  if seen and (#fence < #seen or (#fence == #seen and fence < seen)) then return {'fenced'} end
  redis.call('HSET', key, 'format', 1, 'fence', fence)
  seen = fence
end

if expected ~= '-1' and expected ~= (version or '0') then return {'conflict'} end
if action == 'put' then
  version = mint(KEYS[2], redis.call('TIME'), '1')
  redis.call('HSET', key, 'format', 1, 'version', version, 'value', ARGV[4])
elseif not version then
  return {'absent'}
elseif action == 'get' then
  return {'ok', version, redis.call('HGET', key, 'value')}
elseif seen then
  redis.call('HDEL', key, 'version', 'value')
else
  redis.call('DEL', key)
end
return {'ok', version, ''}
