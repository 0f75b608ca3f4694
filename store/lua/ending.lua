-- Before a run ends: how many tool errors its model saw, and pairs of a topic and a note.
local run = run_named(ARGV[1])
if call('HGET', run.key, 'token') ~= ARGV[2] then return end
if ARGV[3] ~= '0' then set_tool_errors(run, tonumber(ARGV[3])) end
for i = 4, #ARGV, 2 do call('HSET', run.batch, 'note:' .. ARGV[i], ARGV[i + 1]) end
