-- Between Unix milliseconds and 2027-01-31T23:59:59.999Z. Redis gives scripts no os.date().
local DAY_MS = 86400000

-- Years start in March here, which puts a leap day last.
local function day_number(year, month, day)
  if month < 3 then year, month = year - 1, month + 12 end
  local leap_days = math.floor(year / 4) - math.floor(year / 100) + math.floor(year / 400)
  return 365 * year + leap_days + math.floor((153 * (month - 3) + 2) / 5) + day - 719469
end

local function to_iso(ms)
  local days, rest = math.floor(ms / DAY_MS), ms % DAY_MS
  local year, month = 1970 + math.floor(days / 365), 12
  while day_number(year, 1, 1) > days do year = year - 1 end
  while day_number(year, month, 1) > days do month = month - 1 end
  return string.format('%04d-%02d-%02dT%02d:%02d:%02d.%03dZ', year, month,
    days - day_number(year, month, 0), math.floor(rest / 3600000), math.floor(rest / 60000) % 60,
    math.floor(rest / 1000) % 60, rest % 1000)
end

-- Nil for anything else.
local function from_iso(text)
  local year, month, day, hour, minute, second =
    string.match(text, '^(%d%d%d%d)-(%d%d)-(%d%d)T(%d%d):(%d%d):(%d%d%.?%d*)Z$')
  if not year then return end
  return day_number(tonumber(year), tonumber(month), tonumber(day)) * DAY_MS +
    (tonumber(hour) * 60 + tonumber(minute)) * 60000 + math.floor(tonumber(second) * 1000 + 0.5)
end
