-- Returns the index of the first step that it gives, how many were pruned, the run that has those
-- now, and the entries from `start` to `last`, or all of a log that is pruned or bundled.
local run, start, last = run_named(ARGV[1]), tonumber(ARGV[2]), ARGV[3]
local r = read(run.key, 'pruned', 'bundled')
if r.pruned + r.bundled > 0 then start, last = 0, -1 end
local entries = call('LRANGE', run.log, start, last)
return {start + r.pruned, r.pruned, call('HGET', run.key, 'moved_to'), entries}
