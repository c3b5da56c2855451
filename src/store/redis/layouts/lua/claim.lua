-- include: mint.lua
local clock, key, counter = redis.call('TIME'), KEYS[1], KEYS[2]
local id, holder, tokens, lease, waiting_lease = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]
-- include: claim_step.lua
