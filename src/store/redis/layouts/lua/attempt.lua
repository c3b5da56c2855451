-- Runs one lock's part of a script, and gives its result, or false if it failed. That must not fail
-- the others, so the client is left to send it again alone, and gets the error then.
local function attempt(step, ...)
  local ran, result = pcall(step, ...)
  return ran and not (type(result) == 'table' and result.err) and result
end
