-- What a person can do to a batch, or to one of its rows. Returns how many rows it moved.
local batch, action, row = ARGV[1], ARGV[2], tonumber(ARGV[3])
if not is_sealed(batch) then return false end
local state, actions = read(batch, 'state').state, {}

local function move_rows(from, to)
  if row == 0 then return move_all(batch, from, to) end
  local run = run_at(batch, row)
  local mark = mark_of(run)
  if mark == '' or not from:find(mark, 1, true) then return 0 end
  move(run, mark, to)
  if to == 'c' then call('RPUSH', batch .. ':ends', now .. ':' .. row) end
  return 1
end

function actions.pause(reason, message)
  pause(batch, reason, message)
end

function actions.resume()
  if state == 'paused' then set_state(batch, 'running') end
  return move_rows('h', 'q')
end

function actions.sample(...)
  move_rows('q', 'h')
  for _, chosen in ipairs({...}) do
    local run = run_at(batch, tonumber(chosen))
    if mark_of(run) == 'h' then move(run, 'h', 'q') end
  end
  if state == 'paused' then set_state(batch, 'running') end
end

-- A cancelled run keeps its token until its worker lets go, so a reply that lands is kept.
function actions.cancel()
  local moved = move_rows('qhr', 'c')
  if moved > 0 then
    call('HINCRBY', 'askq:totals', 'runs:c', moved)
    call('PUBLISH', batch .. ':ends', '')
    if row == 0 then set_state(batch, 'cancelled') end
    tell_workers()
  end
  return moved
end

-- A paused batch stays paused: a retry of some rows must not start spending on all the others.
function actions.retry(marks)
  local moved = move_rows(marks, 'q')
  if moved > 0 and (state == 'finished' or state == 'cancelled') then
    set_state(batch, 'running')
  end
  return moved
end

-- Runs that were claimed under the old settings see the new version, and are started again.
function actions.configure(...)
  call('HSET', batch, ...)
  call('HINCRBY', batch, 'version', 1)
end

function actions.annotate(...)
  call('HSET', batch, ...)
end

local moved = actions[action](unpack(ARGV, 4))
settle(batch)
return moved or 0
