local key, id = KEYS[1], ARGV[1]
-- include: release_step.lua
