-- The stored form of a task queue. KEYS[1] is a hash that has everything worth keeping:
--   #          1, the format
--   NUMBER     STATE AT ATTEMPTS SIZE ID <tab> REASON <tab> WORKER
--   vNUMBER    the task's value
--   i:ID       the NUMBER of the task with this id
--   CLAIM      the NUMBER of the task that was delivered to this claim
--   s:SENDER   SEQUENCE ANSWER UNTIL, of its latest add
--   last       the highest NUMBER so far
--   soonest    no delay or lease runs out before this time
--   idle       no claim is idle after this time, and after `draining` none that wants to drain
--   keep       no sender or idle claim matters after this time
-- STATE is w(aiting) until AT, r(unning) or on its l(ast) attempt until AT, or d(ead).
-- WORKER is "CLAIM TOKEN PID HOST LABEL", or empty.
--
-- KEYS[2] is its index: a sorted set with a band of scores for each kind of member. It can be built
-- again from the hash, so a task changes there first, and then by one command on the hash.
local call, try, tasks, index = redis.call, redis.pcall, KEYS[1], KEYS[2]
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local DEAD = -8000000000000000 -- plus NUMBER
local DELAYED, RUNNING = 10000000000000, 20000000000000 -- plus AT
local READY = 1000000000000000 -- NUMBER itself, which is never below this
local MARK = 8000000000000000 -- of the member '#', which is there if every task is
local IDLE, SENDERS = 8100000000000000, 8200000000000000 -- plus the time to forget the member

-- Lua's own conversion rounds to 14 digits.
local function text(number)
  return string.format('%d', number)
end
