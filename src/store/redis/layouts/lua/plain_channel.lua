-- Announces the release of a lock that is a string.
--
-- The channel is REGISTRY-channel:KEY. Spring before 6.4.8 and 6.5.3 listens on REGISTRY-channel.
-- Where PUBLISH is sharded, neither can be reached unless the key has a hash tag. So holdfast also
-- listens on REGISTRY-channel:{KEY}, which is in the key's slot.
local function announce_release()
  local shared = string.sub(channel, 1, -#key - 2)
  local heard = redis.pcall('PUBLISH', channel, key)
  redis.pcall('PUBLISH', shared, key)
  if (type(heard) ~= 'number' or heard == 0) and not string.find(key, '[{}]') then
    redis.pcall('PUBLISH', shared .. ':{' .. key .. '}', key)
  end
end
