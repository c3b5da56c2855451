local key, id, token, lease = KEYS[1], ARGV[1], ARGV[2], tonumber(ARGV[3])
-- include: renew_step.lua
