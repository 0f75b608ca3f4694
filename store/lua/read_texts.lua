-- Reads the next rows whose mark fits a pattern or, with `doubted`, those of them that a person
-- should look at. A row is its number, question and ending, or `=` and an edit in the ending's place.
-- Returns the row to go on from, the rows as one flat list, and whether anything in it is packed.
local batch, first, pattern, doubted = ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4] == '1'
local MOST_ROWS, MOST_BYTES = 1000, 2 ^ 20 -- A few milliseconds, so that no lease is delayed.
if not is_sealed(batch) then return false end
local b = read(batch, 'total', 'has_edits')
local stem, no_ending = 'askq:run_' .. batch:sub(#'askq:batch_' + 1) .. '_', UNFINISHED .. 'c'

local marks, rows = call('GETRANGE', batch .. ':marks', first - 1, first + 65534), {}
local next_row = first + #marks
for place in marks:gmatch('()' .. pattern) do
  if #rows == MOST_ROWS then
    next_row = first + place - 1
    break
  end
  rows[#rows + 1] = ('%d'):format(first + place - 1)
end

if doubted and #rows > 0 then
  local all, flagged = rows, call('SMISMEMBER', batch .. ':needs_review', unpack(rows))
  rows = {}
  for i, has_errors in ipairs(call('SMISMEMBER', batch .. ':tool_errors', unpack(all))) do
    if has_errors + flagged[i] > 0 then rows[#rows + 1] = all[i] end
  end
end

local found, n, bytes, has_packed, questions = {}, 0, 0, 0, batch .. ':rows'

local function size_of(text) -- Unpacked.
  if text:byte() ~= 122 then return #text end
  has_packed = 1
  return tonumber(text:match('%d+'))
end

for _, row in ipairs(rows) do
  if bytes > MOST_BYTES then
    next_row = tonumber(row)
    break
  end
  local place = row - first + 1
  local has_ended = not no_ending:find(marks:sub(place, place), 1, true)
  local edit = b.has_edits == 1 and call('HGET', stem .. row, 'edit')
  local ending = edit and '=' .. edit or has_ended and call('LINDEX', stem .. row .. ':log', '-1') or '='
  local question = call('HGET', questions, row)
  found[n + 1], found[n + 2], found[n + 3], n = row, question, ending, n + 3
  bytes = bytes + size_of(question) + size_of(ending)
end
return {next_row <= b.total and next_row or 0, found, has_packed}
