-- Parks a run until a person has decided on each of its calls. `ids` names them, with spaces between.
local run, token, ids, asking = run_named(ARGV[1]), ARGV[2], ARGV[3], ARGV[4]
if call('HGET', run.key, 'token') ~= token or mark_of(run) ~= 'r' then return end
call('HSET', run.key, 'asking', asking, 'undecided', ids)
call('HSETNX', run.key, 'first_asked', ids)
call('ZADD', 'askq:approvals', 0, run.batch)
need(run.batch, 'approval')
put_back(run, 'approval')
