-- Queues ended runs again, each with a step that says what for. Returns how many that was.
local batch = arguments()
if not is_sealed(batch) then return 0 end
local actions, moved = {}, 0

local function queue(run, step)
  call('RPUSH', run.log, step)
  move(run, mark_of(run), 'q')
  moved = moved + 1
end

-- Succeeded runs, for the judge alone.
function actions.rejudge(steps)
  for row, step in pairs(steps) do
    local run = run_at(batch, row)
    if mark_of(run):find('[syn]') then
      call('HSET', run.key, 'stand_in', call('LINDEX', run.log, -1))
      queue(run, step)
    end
  end
end

-- Each goes on from before its first tool error.
function actions.rewind(rows)
  local STEP = '{"kind":"reopened","before_tool_errors":true,"iteration":%d,"elapsed_s":%s}'
  for _, row in ipairs(rows) do
    local run = run_at(batch, row)
    local r = read(run.key, 'tool_errors', 'iterations', 'seconds')
    if r.tool_errors > 0 and not mark_of(run):find('[' .. UNFINISHED .. 'c]') then
      forget_verdicts(run)
      call('HDEL', run.key, 'stand_in')
      queue(run, STEP:format(r.iterations, r.seconds))
    end
  end
end

perform(actions)
if moved > 0 then reopen(batch) end
settle(batch)
return moved
