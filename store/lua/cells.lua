-- See store/cells.py.
local batch = arguments()
if not is_sealed(batch) then return false end
local actions = {}

-- For cells whose inputs are inherited. Each is a row, a mark, and its question if that is known.
function actions.prepare(cells)
  for _, each in ipairs(cells) do
    local cell, mark, question = run_at(batch, each[1]), each[2], each[3]
    if mark_of(cell) == 'i' then
      if question then call('HSET', batch .. ':rows', cell.row, question) end
      move(cell, 'i', mark)
      if mark ~= 'q' then call('RPUSH', batch .. ':ends', now .. ':' .. cell.row) end
    end
  end
end

-- Only one batch of a job has any, since each hands them to the next.
function actions.take_known(earlier, is_moved)
  local is_copied = call('COPY', earlier .. ':known', batch .. ':known') == 1
  if is_copied and is_moved then call('UNLINK', earlier .. ':known') end
end

function actions.remember(earlier, rows)
  for digest, row in pairs(rows) do
    local run = run_at(earlier, row)
    local last = call('LINDEX', run.log, -1) or ''
    local is_ending = has_ending(mark_of(run)) or last:find('^{"kind":"end"')
    if last ~= '' and is_ending then call('HSET', batch .. ':known', digest, last) end
  end
end

-- Has some stale cells look at their inputs again. Returns how many are left.
function actions.refresh()
  if call('HEXISTS', batch, 'replaced_by') == 1 then return 0 end
  local needs, cells = needs_in(batch), {}
  for i, row in ipairs(call('SPOP', batch .. ':stale', 500)) do
    cells[i] = run_at(batch, tonumber(row))
    look_again(cells[i])
  end
  for _, cell in ipairs(cells) do wake_cell(cell, needs) end
  if #cells > 0 then reopen(batch) end
  return call('SCARD', batch .. ':stale')
end

local result = perform(actions)
settle(batch)
return result
