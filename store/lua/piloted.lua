-- Keeps the form in which the provider took a batch's pilot call, under a version of its settings.
local run = run_named(ARGV[1])
if call('HGET', run.key, 'token') ~= ARGV[2] then return end
call('HSET', run.batch, 'form_version', ARGV[3], 'form', ARGV[4])
wake_dear_rows(run.batch) -- A row that was too dear to be the pilot may fit in a wave.
settle(run.batch)
