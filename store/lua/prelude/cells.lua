-- How the cells of a grid's row depend on each other: see store/cells.py.

-- Ends the name of a batch's field of which a grid has one for each column.
local function column_suffix(run)
  local needs = needs_in(run.batch)
  return needs and ':' .. (run.row - 1) % #needs or ''
end

local function inputs_of(cell, needs)
  local place, inputs = (cell.row - 1) % #needs, {}
  for i, needed in ipairs(needs[place + 1]) do
    inputs[i] = run_at(cell.batch, cell.row - place + needed)
  end
  return inputs
end

local function cells_needing(cell, needs)
  local place, cells = (cell.row - 1) % #needs, {}
  for other, its_needs in ipairs(needs) do
    for _, needed in ipairs(its_needs) do
      if needed == place then cells[#cells + 1] = run_at(cell.batch, cell.row - place + other - 1) end
    end
  end
  return cells
end

-- What its inputs allow: to wait, to be skipped, to fail for lack of one, or to be asked.
local function mark_by_inputs(cell, needs)
  local found = 'q'
  for _, input in ipairs(inputs_of(cell, needs)) do
    local mark = mark_of(input)
    if mark:find('[' .. UNFINISHED .. ']') then return 'i' end
    local is_stale = call('HEXISTS', input.key, 'stale') == 1
    if mark == 'k' and not is_stale then
      found = 'k'
    elseif found ~= 'k' and (is_stale or not mark:find('[syn]')) then
      found = 'N'
    end
  end
  return found
end

-- Acts on each cell that was made from this one's value, however indirectly. A person's answer is
-- not made from anything, so it is only marked.
local function for_cells_made_from(source, needs, act, seen)
  for _, cell in ipairs(cells_needing(source, needs)) do
    if not seen[cell.row] then
      seen[cell.row] = true
      if call('HEXISTS', cell.key, 'edit') == 1 and mark_of(cell):find('[syn]') then
        call('HSET', cell.key, 'outdated', 1)
        call('HSET', cell.batch, 'has_outdated', 1)
        set_needs_review(cell, true)
      else
        act(cell)
        for_cells_made_from(cell, needs, act, seen)
      end
    end
  end
end

local function set_stale(cell)
  local mark = mark_of(cell)
  if mark:find('[iqhc]') then return end -- It will look at its inputs anyway.
  call('HSET', cell.key, 'stale', 1)
  call('SADD', cell.batch .. ':stale', cell.row)
  call('HSET', cell.batch, 'has_outdated', 1)
  if mark:find('[synkr]') then set_needs_review(cell, true) end
end

local function forget_stale(cell)
  if call('HDEL', cell.key, 'stale', 'again') == 0 then return end
  call('SREM', cell.batch .. ':stale', cell.row)
  set_needs_review(cell, false)
end

-- Has it look at its inputs again. One that is with a worker does so once it has ended.
local function look_again(cell)
  local mark = mark_of(cell)
  if mark == 'r' then
    call('HSET', cell.key, 'again', 1)
  elseif not mark:find('[' .. UNFINISHED .. 'c]') then
    forget_stale(cell)
    set_needs_review(cell, false)
    move(cell, mark, 'i')
  end
end

-- Returns whether its value is another than the cells that need it were last told of.
local function gives(cell, value)
  if call('HGET', cell.key, 'gave') == value then return false end
  call('HSET', cell.key, 'gave', value)
  return true
end
