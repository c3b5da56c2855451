-- Only a queue without tasks has an expiry, so the volatile-* policies never evict a task.
-- `keep` is that field of the hash.
local function expire(keep)
  if tonumber(keep) <= now then keep = text(now + 1000) end
  try('PEXPIREAT', tasks, keep)
  try('PEXPIREAT', index, keep)
end

-- Call it when the index has no task. That may have been restored from an older dump than the hash,
-- so if the hash has more than its own 6 fields and its senders, the index is built again instead.
local function expire_unless_mistaken(keep)
  local length, senders = try('HLEN', tasks), try('ZCOUNT', index, '8200000000000000', '+inf')
  if type(length) ~= 'number' or type(senders) ~= 'number' then return end
  if length - senders <= 6 then expire(keep) else try('ZREM', index, '#') end
end
