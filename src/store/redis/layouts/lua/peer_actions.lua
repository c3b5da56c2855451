-- Defines run(), which does the action ARGV[2] with the arguments that follow it. A layout may first
-- replace some of `actions`. Before including this, it defines:
--   holders()                    the live holders, or nil if the key is not such a lock
--   admits(shared)               whether a claim may join them
--   grant(owner, shared, lease)
--   extend(holder, lease)
--   replace(holder, by)          puts another owner or mode in its place, with the same lease
--   set_lease(holder, lease, alone)   which may shorten it
--   remove(leaving, staying)     and announces the release
-- include: mint.lua
local actions = {}
local held = holders()

local function refuse()
  local kind = redis.call('TYPE', key).ok
  local what = 'a Redis ' .. kind .. ' that is no lock'
  if kind == 'string' and string.find(redis.call('GET', key), '^ADDED:') then
    what = 'a lock that needs compat=shedlock'
  elseif kind == 'string' then
    what = 'a string; if that is a lock, it needs compat=setnx or compat=spring'
  elseif kind == 'hash' then
    local mode = redis.call('HGET', key, 'mode')
    local may_be_lock = mode == 'read' or mode == 'write' or redis.call('HLEN', key) == 1
    local layout = may_be_lock and redisson_layout(redis.call('HGETALL', key))
    if layout == 'redisson-rw' then
      what = 'a read/write lock, which needs compat=redisson-rw'
    elseif layout then
      what = 'a lock that needs compat=redisson or compat=redisson-fenced, or compat=redisson-fair'
    end
  end
  return redis.error_reply("HOLDFAST_INVALID the key '" .. key .. "' holds " .. what)
end

local function find(id)
  for _, it in ipairs(held or {}) do
    if id_of(it.owner) == id then return it end
  end
end

-- Removes the holders that `leaves` picks, and returns how many.
local function remove_where(leaves)
  local leaving, staying = {}, {}
  for _, it in ipairs(held or {}) do table.insert(leaves(it.owner) and leaving or staying, it) end
  if #leaving > 0 then remove(leaving, staying) end
  return #leaving
end

-- KEYS[2] is the counter. Returns the token if granted, and otherwise {ms until the key expires,
-- whether holdfast holds it, a digest of who does}.
function actions.claim(id, description, mode, tokens, lease)
  if not held then return refuse() end
  local own, shared = find(id), mode == 's'
  if own then
    extend(own, lease)
    return token_of(own.owner)
  end
  local left = redis.call('PTTL', key)
  if left ~= -2 and not admits(shared) then
    local owner = held[1] and held[1].owner or ''
    return {left, id_of(owner) and 1 or 0, tonumber(string.sub(redis.sha1hex(owner), 1, 12), 16)}
  end

  local clock, token = redis.call('TIME'), nil
  if tokens == 'fenced' then
    redis.call('INCR', KEYS[2])
    token = redis.call('GET', KEYS[2]) -- INCR's own reply would pass through a double
  else
    token = mint(KEYS[2], clock, tokens)
  end
  local owner = string.format('holdfast 1 %s %s %s%03d ', id, token, clock[1],
    math.floor(clock[2] / 1000))
  grant(owner .. description, shared, lease)
  return token
end

function actions.renew(id, token, lease)
  local own = find(id)
  if not own or token_of(own.owner) ~= token then return 0 end
  extend(own, lease)
  return 1
end

-- As amend.lua.
function actions.amend(id, token, lease, limit, label)
  local own = find(id)
  if not own or token_of(own.owner) ~= token then return 0 end
  local owner = label and string.match(own.owner, '^holdfast 1 %x+ %d+ %d+ %d+ %S* ') .. label
  local amended = holder(owner or own.owner, own.shared or limit ~= '-1', own.left)
  replace(own, amended)
  if lease ~= '0' then set_lease(amended, lease, #held == 1) end
  return 1
end

function actions.release(id)
  return remove_where(function(owner) return id_of(owner) == id end)
end

-- Whether a string is what the peer would have written. Spring's is a UUID that expires. Other
-- SET NX locks have any value, so one that never expires is known only by redis-py's token, which
-- is a version 1 UUID without its hyphens.
local function may_be_plain_lock(it, compat)
  if id_of(it.owner) then return true end
  if compat == 'spring' then return it.left >= 0 and string.find(it.owner, '^' .. UUID .. '$') end
  local redis_py_token = string.rep('%x', 12) .. '1%x%x%x[89ab]' .. string.rep('%x', 15)
  return it.left >= 0 or string.find(it.owner, '^' .. redis_py_token .. '$')
end

function actions.revoke(token, compat)
  if not held then return refuse() end
  if token == '0' and redis.call('TYPE', key).ok == 'string' and
      not may_be_plain_lock(held[1], compat) then
    return redis.error_reply("HOLDFAST_INVALID the key '" .. key .. "' holds a string that " ..
      (held[1].left < 0 and 'never expires' or 'is no UUID') ..
      ', so it may be data; if it is a lock, delete it with redis-cli')
  end
  return remove_where(function(owner) return token == '0' or token_of(owner) == token end)
end

-- holdfast's other strings that expire: a native lock, a queue's round, and a reader's lease.
local function is_own_key()
  return string.find(key, ':{%x%x}:lock:') or string.find(key, ':{%w+}:round:') or
    string.find(key, ':rwlock_timeout:%d+$')
end

-- Whether to list a string that may be a hand-written SET NX PX lock. Under a namespace or a prefix
-- that is any that expires. Among all of a database's keys, it must also not look like a cache's: its
-- value is one short line that is no JSON, markup or PHP object, and it lasts a day at most.
local function is_listed(it, listing)
  if listing == 'ids' or it.left < 0 or is_own_key() then return false end
  return listing == 'expiring' or (it.left <= 86400000 and #it.owner <= 128 and
    not string.find(it.owner, '[^ -~]') and not string.find(it.owner, '[{<"]') and
    not string.find(it.owner, '^%['))
end

-- A row for each holder: id, token, role, ms held, ms left, pid, host, label.
--
-- Any string may be a lock, or somebody's secret. So an owner is shown only if it looks like an id,
-- and a `listing` passes over whatever it does not recognise.
function actions.inspect(listing)
  if not held then return listing and {} or refuse() end
  local now, rows = now_ms(), {}
  for _, it in ipairs(held) do
    local id, token, granted, pid, host, label =
      string.match(it.owner, '^holdfast 1 (%x+) (%d+) (%d+) (%d+) (%S*) (.*)$')
    id = id or string.match(it.owner, '^' .. UUID .. '[:%-%d]*$') or
      (#it.owner == 32 and string.match(it.owner, '^%x+$'))
    if id or not listing or is_listed(it, listing) then
      rows[#rows + 1] = {id or '', token or '0', it.shared and SHARED or EXCLUSIVE,
        granted and math.max(now - granted, 0) or -1, it.left, tonumber(pid or 0), host or '',
        label or ''}
    end
  end
  return rows
end

local function run()
  return actions[ARGV[2]](unpack(ARGV, 3))
end
