-- Returns the run's agent, and when this round of it was first traced, by whichever worker.
local run, token, field = run_named(ARGV[1]), ARGV[2], 'traced_at:' .. ARGV[3]
if call('HGET', run.key, 'token') ~= token then return {'', wall} end
call('HSETNX', run.key, field, wall)
return {call('HGET', run.batch, 'agent'), call('HGET', run.key, field)}
