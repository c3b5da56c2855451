-- Passes a pop's turn on at a server that is full, which lets a script go on writing once it has
-- begun with a write that needs no memory. KEYS[1] is the list of turns. ARGV: the turn, and how
-- long to keep the list.
redis.call('PEXPIRE', KEYS[1], ARGV[2])
redis.call('RPUSH', KEYS[1], ARGV[1])
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
