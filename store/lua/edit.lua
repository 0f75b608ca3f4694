-- Makes a person's answer the run's, with this mark. The model's answer stays in the log.
-- A run that had not succeeded is ended here, so that nothing more is paid for it.
local run, answer, mark = run_named(ARGV[1]), ARGV[2], ARGV[3]
local STEP = '{"kind":"%s",%s"iteration":%d,"elapsed_s":%s}'
local before = is_sealed(run.batch) and mark_of(run) or ''
if before == '' then return false end

if not before:find('[syn]') then
  local r = read(run.key, 'worker', 'iterations', 'seconds')
  if r.worker ~= 0 then
    unhold(run, r.worker)
    tell_workers()
  end
  call('ZREM', parked_in(run.batch, before), run.row)
  if (call('LINDEX', run.log, -1) or ''):find('^{"kind":"end"') or
    not before:find('[' .. UNFINISHED .. 'c]') then
    call('RPUSH', run.log, STEP:format('reopened', '', r.iterations, r.seconds))
  end
  local ending = '"status":"succeeded","edited":true,'
  call('RPUSH', run.log, STEP:format('end', ending, r.iterations, r.seconds))
  note_end(run, mark)
end
if read(run.key, 'tool_errors').tool_errors > 0 then set_tool_errors(run, 0) end
set_needs_review(run, false)
call('HSET', run.key, 'edit', answer)
call('HDEL', run.key, 'score', 'judged', 'judge_reason')
call('HSET', run.batch, 'has_edits', 1)
move(run, before, mark)
settle(run.batch)
return 1
