-- Hands a run back, if this token still holds it.
local run, token, cause = run_named(ARGV[1]), ARGV[2], ARGV[3]
if call('HGET', run.key, 'token') == token then put_back(run, cause) end
