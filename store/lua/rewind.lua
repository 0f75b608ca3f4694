-- Queues these ended rows again, each from before its first tool error. Returns how many there were.
local batch, moved = ARGV[1], 0
local STEP = '{"kind":"reopened","before_tool_errors":true,"iteration":%d,"elapsed_s":%s}'
if not is_sealed(batch) then return 0 end

for i = 2, #ARGV do
  local run = run_at(batch, tonumber(ARGV[i]))
  local mark, r = mark_of(run), read(run.key, 'tool_errors', 'iterations', 'seconds')
  if r.tool_errors > 0 and not mark:find('[' .. UNFINISHED .. 'c]') then
    need(batch, 'rewind')
    call('RPUSH', run.log, STEP:format(r.iterations, r.seconds))
    set_tool_errors(run, 0)
    call('HDEL', run.key, 'score', 'judged', 'judge_reason')
    set_needs_review(run, false)
    move(run, mark, 'q')
    moved = moved + 1
  end
end
if moved > 0 then reopen(batch) end
settle(batch)
return moved
