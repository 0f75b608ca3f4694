-- Before a run ends: how many tool errors its model saw, what its tier and the cache saved,
-- and pairs of a topic and a note.
local run = run_named(ARGV[1])
if call('HGET', run.key, 'token') ~= ARGV[2] then return end
if ARGV[3] ~= '0' then set_tool_errors(run, tonumber(ARGV[3])) end
set_saved(run, ARGV[4], ARGV[5])
for i = 6, #ARGV, 2 do call('HSET', run.batch, 'note:' .. ARGV[i], ARGV[i + 1]) end
