-- Tells Redisson's locks from other hashes. Needs `key`.
local UUID = string.rep('%x', 8) .. string.rep('%-%x%x%x%x', 4) .. string.rep('%x', 8)

-- 'redisson', 'redisson-rw', or nil for data. `fields` are the hash's names and values, or a page
-- of them. A lock has an owner and, apart from `mode`, nothing else. Redisson's always expire.
local function redisson_layout(fields)
  local mode = redis.call('HGET', key, 'mode')
  local shares, ours, theirs = mode == 'read' or mode == 'write', false, false
  for i = 1, #fields, 2 do
    if not (shares and fields[i] == 'mode') then
      local owner = string.gsub(fields[i], ':write$', '')
      if not string.find(fields[i + 1], '^%d+$') then return end
      if string.find(owner, '^holdfast %d+ %x+ ') then
        ours = true
      elseif string.find(owner, '^' .. UUID .. ':%-?%d+$') then
        theirs = true
      else
        return
      end
    end
  end
  if not (ours or theirs and redis.call('PTTL', key) >= 0) then return end
  if shares then return 'redisson-rw' end
  if redis.call('HLEN', key) == 1 then return 'redisson' end
end
