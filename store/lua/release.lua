-- Hands a run back, if this token still holds it. Returns 1 if the run has been cancelled.
local run, token, cause = run_named(ARGV[1]), ARGV[2], ARGV[3]
local cancelled = mark_of(run) == 'c'
-- Since the gate said so, the batch has been paused, or given new settings.
if cause == 'too_dear' and call('HEXISTS', run.batch, 'dearest') == 0 then cause = 'waiting' end
if call('HGET', run.key, 'token') == token then put_back(run, cancelled and 'cancelled' or cause) end
return cancelled
