-- For a run that may be a duplicate. Returns its twin's id and last step, or 'parked' if that is
-- still to come, or nothing if it must be answered by itself. `for_verdict`, it only waits for the
-- twin, and returns its id.
local run_id, token, has_ended_before, for_verdict = arguments()
local run = run_named(run_id)
local twins, row = run.batch .. ':twins', run.row
if call('HGET', run.key, 'token') ~= token then return 'parked' end
while call('HEXISTS', twins, row) == 1 do row = tonumber(call('HGET', twins, row)) end
if row == run.row then return false end

local twin = run_at(run.batch, row)
local mark = mark_of(twin)
local is_unfinished = mark:find('[' .. UNFINISHED .. ']')
if not is_unfinished then
  wake_duplicates(twin)
  settle(run.batch)
end
if mark == 'c' and not for_verdict then -- This run takes its place for the others.
  call('HDEL', twins, run.row)
  call('HSET', twins, twin.row, run.row)
  return false
end
if is_unfinished then
  if mark == 'h' then move(twin, 'h', 'q') end
  put_back(run, 'duplicate')
  call('ZADD', parked_in(run.batch, 'd'), 'XX', twin.row, run.row)
  return 'parked'
end
if for_verdict then return twin.id end

-- A person's answer is for that row alone, and the model's has been found wanting.
if call('HEXISTS', twin.key, 'edit') == 1 then return false end

-- A run that was sent back alone would gain nothing from the same ending again.
local r = read(run.key, 'borrowed', 'saved')
local theirs = read(twin.key, 'attempts', 'cost', 'tool_errors')
local version = twin.row .. '/' .. theirs.attempts
if r.borrowed == version and has_ended_before then return false end
call('HSET', run.key, 'borrowed', version)
charge(run, 'saved', theirs.cost - r.saved)
if theirs.tool_errors > 0 then set_tool_errors(run, theirs.tool_errors) end
return {twin.id, call('LINDEX', twin.log, -1)}
