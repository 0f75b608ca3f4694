-- Returns the row to go on from (0 at the end), the next runs whose mark fits a pattern, and the
-- batch's metadata.
local batch, first, limit, pattern = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
local MAX_BYTES, WINDOW = 4 * 2 ^ 20, pattern == '.' and limit or 65536
if not is_sealed(batch) then return false end

local function unpacked_size(text) return tonumber(text:match('^z(%d+)')) or #text end

local marks = call('GETRANGE', batch .. ':marks', first - 1, first + WINDOW - 2)
local runs, bytes, next_row = {}, 0, first + #marks
for place, mark in marks:gmatch('()(' .. pattern .. ')') do
  local run = run_at(batch, first + place - 1)
  if #runs == limit or bytes > MAX_BYTES then
    next_row = run.row
    break
  end
  local question = call('HGET', batch .. ':rows', run.row)
  local ending = not mark:find('[' .. UNFINISHED .. 'c]') and call('LINDEX', run.log, -1) or ''
  runs[#runs + 1] = {run.row, mark, question, ending, call('HGETALL', run.key)}
  bytes = bytes + unpacked_size(question) + unpacked_size(ending)
end
return {next_row <= read(batch, 'total').total and next_row or 0, runs, call('HGET', batch, 'metadata')}
