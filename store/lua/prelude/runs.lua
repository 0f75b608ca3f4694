-- A run's keys, its mark among the batch's marks, and the flags that the batch counts.
-- PARKED, WOKEN_BY, LISTED and UNFINISHED are made from the kinds of Wait: see store/marks.py.

local function run_at(batch, row)
  local id = 'run_' .. batch:sub(#'askq:batch_' + 1) .. '_' .. row
  return {id = id, key = 'askq:' .. id, log = 'askq:' .. id .. ':log', batch = batch, row = row}
end

local function run_named(id)
  local stem, row = id:match('^run_(%w+)_(%d+)$')
  return run_at('askq:batch_' .. stem, tonumber(row))
end

-- Acts on so many runs. Returns the row to go on from, or 0 at the end.
local function for_runs(batch, first, count, act)
  local total = read(batch, 'total').total
  for row = first, math.min(first + count - 1, total) do act(run_at(batch, row)) end
  return first + count <= total and first + count or 0
end

local function mark_of(run)
  return call('GETRANGE', run.batch .. ':marks', run.row - 1, run.row - 1)
end

-- Its last step is its ending.
local function has_ending(mark) return not (UNFINISHED .. 'ckN'):find(mark, 1, true) end

-- A step that a script makes, and no worker. `fields` is JSON, with a comma after each.
local function add_step(run, kind, fields)
  local r = read(run.key, 'iterations', 'seconds')
  local STEP = '{"kind":"%s",%s"iteration":%d,"elapsed_s":%s}'
  call('RPUSH', run.log, STEP:format(kind, fields, r.iterations, r.seconds))
end

-- Of a mask: see queue.lua.
local function has_row(mask, row) return mask:byte((row - 1) % #mask + 1) == 49 end

-- Runs are started from a cursor on, so one that comes back goes before the unstarted.
local function rewind(run)
  local b = read(run.batch, 'cursor', 'cursors')
  if run.row < b.cursor then call('HSET', run.batch, 'cursor', run.row) end
  if b.cursors == 0 then return end
  for field, mask in b.cursors:gmatch('(cursor:(%d+))') do
    if has_row(mask, run.row) and run.row < read(run.batch, field)[field] then
      call('HSET', run.batch, field, run.row)
    end
  end
end

local function move(run, from, to, goes_later)
  call('SETRANGE', run.batch .. ':marks', run.row - 1, to)
  call('HINCRBY', run.batch, from, -1)
  call('HINCRBY', run.batch, to, 1)
  if to == 'q' and not goes_later then rewind(run) end
  call('PUBLISH', run.key, '')
end

local function count_of(batch, marks)
  local count = 0
  for mark in marks:gmatch('.') do count = count + read(batch, mark)[mark] end
  return count
end

-- Gives every row with one of the marks `from` the mark `to`. Returns how many there were.
local function move_all(batch, from, to)
  local moved = count_of(batch, from)
  for mark in from:gmatch('.') do call('HDEL', batch, mark) end
  if moved > 0 then
    local marks = call('GET', batch .. ':marks'):gsub('[' .. from .. ']', to)
    call('SET', batch .. ':marks', marks)
    call('HINCRBY', batch, to, moved)
    for cursor in ('cursor ' .. (call('HGET', batch, 'cursors') or '')):gmatch('%S+') do
      call('HSET', batch, cursor, 1)
    end
    call('PUBLISH', batch, '')
  end
  return moved
end

local function parked_in(batch, mark) return batch .. ':parked:' .. mark end

local function wake_all(batch, marks)
  move_all(batch, marks, 'q')
  for mark in marks:gmatch('.') do call('UNLINK', parked_in(batch, mark)) end
end

-- `dearest` is the most that any of them would reserve. Without it, none is parked: see attempt.lua.
-- `dear_since` is what the batch had spent when the first was found.
local function wake_dear_rows(batch)
  call('HDEL', batch, 'dearest', 'dear_since')
  wake_all(batch, 'u')
end

local function set_tool_errors(run, count)
  call('HSET', run.key, 'tool_errors', count)
  local change = call(count > 0 and 'SADD' or 'SREM', run.batch .. ':tool_errors', run.row)
  if change == 1 then call('HINCRBY', run.batch, 'tool_errors', count > 0 and 1 or -1) end
end

local function set_needs_review(run, is_needed)
  is_needed = is_needed or call('HEXISTS', run.key, 'outdated') == 1
  local change = is_needed and call('HSETNX', run.key, 'needs_review', 1)
    or 0 - call('HDEL', run.key, 'needs_review')
  call('HINCRBY', run.batch, 'needs_review', change)
  call(is_needed and 'SADD' or 'SREM', run.batch .. ':needs_review', run.row)
end

-- A batch counts the answers of each model but its columns' own, and those of each column.
local function count_answer(run, model, more)
  call('HINCRBY', run.batch, 'by:' .. model, more)
  call('HINCRBY', run.batch, 'by_others:' .. (run.row - 1) % width_of(run.batch), more)
end

local function set_answered_by(run, model)
  local before = call('HGET', run.key, 'by')
  if before then
    call('HDEL', run.key, 'by')
    count_answer(run, before, -1)
  end
  if model then
    call('HSET', run.key, 'by', model)
    count_answer(run, model, 1)
  end
end

-- The run starts afresh on the model of a Seat: see core/roles.py.
local function change_model(run, seat)
  local FIELDS = '"afresh":true,"role":"%s","model":%s,'
  add_step(run, 'reopened', FIELDS:format(seat.role, cjson.encode(seat.model)))
  call('HDEL', run.key, 'tries', 'refusals', 'timeouts', 'failed_at', 'retry_at')
  call('HDEL', run.key, 'ordinary_turn', 'wave_tries')
end

-- For a run that goes back to the model: what was said of its last ending no longer holds.
local function forget_verdicts(run)
  call('HDEL', run.key, 'score', 'judged', 'judge_reason', 'model_mark', 'model_doubts')
  if read(run.key, 'tool_errors').tool_errors > 0 then set_tool_errors(run, 0) end
  set_needs_review(run, false)
  set_answered_by(run, nil)
end

local function forget_edit(run) call('HDEL', run.key, 'edit', 'edit_fields', 'outdated') end

-- The history of a run's edits only grows.
local function add_to_history(run, lines)
  local history = call('HGET', run.key, 'edits') or ''
  for line in lines:gmatch('[^\n]+') do
    if not history:find(line, 1, true) then history = history .. line .. '\n' end
  end
  if history == '' then return end
  call('HSET', run.key, 'edits', history)
  call('HSET', run.batch, 'has_edits', 1)
end
