-- Sends "ID TOKEN" to a claim's client, and returns how many heard it. Clients of all versions
-- listen on the first channel, but where PUBLISH is sharded only the second, which has the key's
-- hash tag, can be reached from here. An ACL may forbid both; the result is then an error, and the
-- waiter polls.
local function announce(key, id, token)
  local suffix, message = 'wake:' .. string.sub(id, 1, 16), id .. ' ' .. token
  if redis.pcall('PUBLISH', string.match(key, '^[^{]*') .. suffix, message) == 1 then return 1 end
  return redis.pcall('PUBLISH', string.match(key, '^[^}]*}:') .. suffix, message)
end
