-- How a run leaves its worker, to end, be queued again or be parked, and how a parked one is woken.

-- Queues a run, if it is parked under this mark. The caller settles the batch.
local function wake(run, mark)
  call('ZREM', parked_in(run.batch, mark), run.row)
  if mark_of(run) == mark then move(run, mark, 'q') end
end

-- Duplicates are parked by their twin's row. Each that wakes (twin.lua) wakes some more.
local function wake_duplicates(twin)
  local parked = parked_in(twin.batch, 'd')
  for _, row in ipairs(call('ZRANGE', parked, twin.row, twin.row, 'BYSCORE', 'LIMIT', 0, 100)) do
    wake(run_at(twin.batch, tonumber(row)), 'd')
  end
end

local function try_tools_later(batch)
  local b = read(batch, 't', 'tool_try_ms')
  if b.t > 0 then call('ZADD', 'askq:tool_tries', 'NX', now + b.tool_try_ms, batch) end
end

-- Runs that wait for a site are listed by when they are due: see web.lua.
local function wait_for_turn(run)
  local due_at = read(run.key, 'due_at').due_at
  call('HDEL', run.key, 'due_at')
  call('ZADD', parked_in(run.batch, 'v'), due_at, run.row)
  call('ZADD', 'askq:site_turns', 'LT', due_at, run.batch)
end

local function forget_web_replies(batch)
  call('UNLINK', batch .. ':web', batch .. ':web:used')
  call('HDEL', batch, 'web_bytes')
end

-- Which copy of a home this is: see Store.settle_in.
local function this_copy() return 'copy ' .. read('askq:home', 'copied_at').copied_at end

-- Takes the run from its worker, whose token then writes nothing.
local function unhold(run, worker)
  for _, field in ipairs(call('HKEYS', run.key)) do
    if field:find('^ticket') then unreserve(run, field, true) end
  end
  call('HDEL', run.key, 'token', 'worker')
  free_slot(run, worker)
end

-- A run that is put back for `later` goes after the batch's other rows, and not before them.
-- `score` is its place among the parked runs, if that is not the time.
local function put_back(run, cause, score)
  local goes_later = cause == 'later'
  if goes_later then cause = 'waiting' end
  local r = read(run.key, 'token', 'worker')
  local last = call('LINDEX', run.log, -1)
  local kind = last and last:match('^{"kind":"(%l+)')
  local progressed = last and kind ~= 'interruption' and kind ~= 'decision' and cause ~= 'new_model'
  if r.token ~= 0 and (progressed or cause == 'worker_lost' or cause == 'approval') then
    add_step(run, 'interruption', ('"cause":"%s","worker":%s,'):format(cause, cjson.encode(r.worker)))
  end
  unhold(run, r.worker)
  if mark_of(run) == 'r' then
    local mark = PARKED[cause] or 'q'
    move(run, 'r', mark, goes_later)
    if LISTED:find(mark) then call('ZADD', parked_in(run.batch, mark), score or now, run.row) end
    if mark == 't' then try_tools_later(run.batch) end
    if mark == 'v' then wait_for_turn(run) end
    if goes_later then
      call('HSET', run.batch, 'passed_over', 1)
    elseif mark == 'q' and (last or cause == 'worker_lost') then
      call('ZADD', run.batch .. ':started', run.row, run.row)
    end
    settle(run.batch)
  end
end

local function note_end(run, mark)
  wake_duplicates(run)
  call('RPUSH', run.batch .. ':ends', now .. ':' .. run.row)
  call('HINCRBY', 'askq:totals', 'runs:' .. mark, 1)
  call('PUBLISH', run.batch .. ':ends', '')
end

-- Ends a cell with no step in its log: it is skipped, or an input is missing.
local function leave_empty(cell, mark)
  forget_verdicts(cell)
  call('HDEL', cell.key, 'stand_in', 'gave')
  move(cell, mark_of(cell), mark)
  note_end(cell, mark)
end

local function wake_cell(cell, needs)
  local mark = mark_of(cell) == 'i' and mark_by_inputs(cell, needs) or 'i'
  if mark == 'q' then move(cell, 'i', 'q') end
  if mark == 'q' or mark == 'i' then return end
  leave_empty(cell, mark)
  for _, later in ipairs(cells_needing(cell, needs)) do wake_cell(later, needs) end
end

-- For any run that has ended. If its value is new, `act` is done to what was made from the old.
local function tell_cells(run, value, act)
  local needs = needs_in(run.batch)
  if not needs then return end
  local later = cells_needing(run, needs)
  if call('HEXISTS', run.key, 'again') == 1 then
    look_again(run)
    return wake_cell(run, needs)
  end
  if #later > 0 and gives(run, value) then for_cells_made_from(run, needs, act, {}) end
  for _, cell in ipairs(later) do
    if mark_of(cell) == 'N' then act(cell) end -- It may have found this one stale.
    wake_cell(cell, needs)
  end
end

-- For a run that has reached a worker, and is not to be asked after all.
local function pass_over(run, worker, mark)
  unhold(run, worker)
  leave_empty(run, mark)
  tell_cells(run, mark, look_again)
  settle(run.batch)
end
