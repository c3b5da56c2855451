-- The id of a claim's seat, as in store/seats.h.
local function seat_id(id, index)
  return index == 0 and id or string.format('ffffffff%02x', index) .. string.sub(id, 11)
end
