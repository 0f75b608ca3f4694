-- Counts a run that is about to succeed with a reason for a person to look at it.
local run = run_named(ARGV[1])
if call('HGET', run.key, 'token') == ARGV[2] and mark_of(run) == 'r' then
  set_needs_review(run, true)
end
