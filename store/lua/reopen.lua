-- Queues ended runs again, each with a step that says what for. Returns how many that was.
local batch = arguments()
if not is_sealed(batch) then return 0 end
local actions, moved = {}, 0

local function queue(run)
  move(run, mark_of(run), 'q')
  moved = moved + 1
end

-- Succeeded runs, for the judge alone.
function actions.rejudge(steps)
  for row, step in pairs(steps) do
    local run = run_at(batch, row)
    if mark_of(run):find('[syn]') then
      call('HSET', run.key, 'stand_in', call('LINDEX', run.log, -1))
      call('RPUSH', run.log, step)
      queue(run)
    end
  end
end

-- Each goes on from before its first tool error.
function actions.rewind(rows)
  for _, row in ipairs(rows) do
    local run = run_at(batch, row)
    if read(run.key, 'tool_errors').tool_errors > 0 and has_ending(mark_of(run)) then
      forget_verdicts(run)
      call('HDEL', run.key, 'stand_in')
      add_step(run, 'reopened', '"before_tool_errors":true,')
      queue(run)
    end
  end
end

perform(actions)
if moved > 0 then reopen(batch) end
settle(batch)
return moved
