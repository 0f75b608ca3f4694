-- Which of a batch's queued runs is the next to start: those that were `started` and have left their
-- worker, and then the others in their order.
-- A search is for the columns of a mask, which has a 1 for each of those and else a 0. Each mask has a
-- cursor, which goes round the batch, and back for a run that is queued again: see `rewind`.

local ALL_COLUMNS = '1'

-- Whether the runs that wait for a site could use up the cap, going by the last ten to end. New
-- rows would then spend it with few finished.
local function could_use_up_cap(batch, waiting)
  local dearest, MOST_UNPRICED = 0, 100
  local budget = waiting > 0 and tightest(batch)
  if not budget or budget.cap == 0 or budget.cost == 0 then return false end
  for _, ended in ipairs(call('LRANGE', batch .. ':ends', -10, -1)) do
    dearest = math.max(dearest, read(run_at(batch, tonumber(ended:match('%d+$'))).key, 'cost').cost)
  end
  if dearest == 0 then return waiting >= MOST_UNPRICED end
  return waiting * dearest > budget.left
end

local function begin_search(batch, mask)
  local cursor = mask == ALL_COLUMNS and 'cursor' or 'cursor:' .. mask
  local b = read(batch, cursor, 'v')
  return {
    batch = batch, mask = mask, cursor = cursor, row = math.max(b[cursor], 1), looks = 0,
    started = call('ZRANGE', batch .. ':started', 0, -1, 'REV'),
    -- One mask's new rows would hold up the whole batch, with the woken runs of the others.
    is_crowded = mask == ALL_COLUMNS and could_use_up_cap(batch, b.v),
  }
end

local function end_search(search)
  local batch, cursor = search.batch, search.cursor
  if call('HSET', batch, cursor, search.row) == 1 then
    call('HSET', batch, 'cursors', (call('HGET', batch, 'cursors') or '') .. cursor .. ' ')
  end
end

-- They go first, so there are never many more than the fleet has slots.
local function next_started(search)
  while search.started[1] do
    local run = run_at(search.batch, tonumber(table.remove(search.started)))
    if has_row(search.mask, run.row) then
      call('ZREM', run.batch .. ':started', run.row)
      if mark_of(run) == 'q' then return run end
    end
  end
end

-- It gives up after about 2 ms, and the next search goes on from there.
local function next_at_cursor(search)
  local MOST_LOOKS, window = 8000, 16
  while search.looks < MOST_LOOKS do
    local marks = call('GETRANGE', search.batch .. ':marks', search.row - 1, search.row + window)
    local place = marks:find('q', 1, true)
    while place and not has_row(search.mask, search.row + place - 1) do
      place, search.looks = marks:find('q', place + 1, true), search.looks + 1
    end
    search.row = search.row + (place or #marks)
    if place then return run_at(search.batch, search.row - 1) end
    if marks == '' and search.has_gone_round then return nil end
    if marks == '' then search.row, search.has_gone_round = 1, true end
    window, search.looks = math.min(window * 4, 4096), search.looks + #marks / 256
  end
end

local function next_found(search)
  local run = next_started(search) or next_at_cursor(search)
  if run and search.is_crowded and call('HEXISTS', run.key, 'attempts') == 0 then
    call('HSET', search.batch, 'is_crowded', 1)
    search.row = run.row
    return nil
  end
  return run
end
