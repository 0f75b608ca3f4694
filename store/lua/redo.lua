-- Queues an ended run to be answered from the start, and drops a person's edit of it. A `request`
-- is carried out once however often it comes. `stand_in` is its ending until there is a better one,
-- and `lines` are for the history of its edits.
-- Returns 1, or 0 if the run has not ended, or -1 if its log is bundled.
local run_id, step, request, stand_in, lines = arguments()
local run = run_named(run_id)
if call('HGET', run.key, 'redone_for') == request then return 1 end
local mark = is_sealed(run.batch) and mark_of(run) or ''
if mark == '' or mark:find('[' .. UNFINISHED .. ']') then return 0 end
local r = read(run.key, 'bundled', 'worker')
if r.worker ~= 0 then return 0 end -- It was cancelled, and its calls are still landing.
if r.bundled > 0 then return -1 end

call('RPUSH', run.log, step)
call('HSET', run.key, 'redone_for', request, 'stand_in', stand_in)
add_to_history(run, lines)
call('HSET', run.batch, 'has_outdated', 1)
call('HDEL', run.key, 'waited_ms') -- The step's time includes it.
forget_edit(run)
forget_verdicts(run)
call('SREM', run.batch .. ':cancelled', run.row)
move(run, mark, 'q')
reopen(run.batch)
settle(run.batch)
return 1
