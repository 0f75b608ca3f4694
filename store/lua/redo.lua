-- Queues an ended run to be answered from the start, and drops a person's edit of it. Takes the
-- step that says so, and a name for the request, which is carried out once however often it comes.
-- Returns 1, or 0 if the run has not ended, or -1 if its log is bundled.
local run, step, request = run_named(ARGV[1]), ARGV[2], ARGV[3]
if call('HGET', run.key, 'redone_for') == request then return 1 end
local mark = is_sealed(run.batch) and mark_of(run) or ''
if mark == '' or mark:find('[' .. UNFINISHED .. ']') then return 0 end
local r = read(run.key, 'bundled', 'tool_errors', 'worker')
if r.worker ~= 0 then return 0 end -- It was cancelled, and its calls are still landing.
if r.bundled > 0 then return -1 end

need(run.batch, 'redo')
call('RPUSH', run.log, step)
call('HSET', run.key, 'redone_for', request)
call('HDEL', run.key, 'edit', 'score', 'judged', 'judge_reason')
if r.tool_errors > 0 then set_tool_errors(run, 0) end
set_needs_review(run, false)
move(run, mark, 'q')
reopen(run.batch)
settle(run.batch)
return 1
