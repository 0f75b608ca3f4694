-- Puts back the runs of lapsed workers, and those whose message never reached this one.
-- Any further arguments name workers that are known to be gone.
-- Returns 1 if there is more to sweep, and a batch that is due to be deleted.
local worker, RUNS = ARGV[1], 300
-- A command evicts its own workers when they die, so one of those that lapses is only slow to wake.
local OWN_WORKER_MS = 600000
local gone = {unpack(ARGV, 2)}
local fleet = read('askq:fleet', 'sweep_from', 'beat_at')
if now >= fleet.sweep_from and now - fleet.beat_at < 1000 then
  for _, lapsed in ipairs(call('ZRANGE', 'askq:workers', '-inf', now, 'BYSCORE')) do
    local about = cjson.decode(call('GET', 'askq:worker:' .. lapsed) or '{}')
    local lapsed_at = math.max(call('ZSCORE', 'askq:workers', lapsed), fleet.sweep_from)
    if type(about.owner) ~= 'string' or now >= lapsed_at + OWN_WORKER_MS then
      gone[#gone + 1] = lapsed
    end
  end
end
for _, id in ipairs(call('ZRANGE', held_by(worker), '-inf', now, 'BYSCORE')) do
  put_back(run_named(id), 'waiting')
end
for _, name in ipairs(gone) do
  local held = call('ZRANGE', held_by(name), 0, RUNS - 1)
  for _, id in ipairs(held) do
    local run = run_named(id)
    call('HINCRBY', 'askq:totals', 'recoveries', call('HEXISTS', run.key, 'token'))
    put_back(run, 'worker_lost')
  end
  if #held > 0 then
    tell_workers()
    return {1, false}
  end
  call('DEL', 'askq:worker:' .. name, 'askq:worker:' .. name .. ':queue')
  if call('ZREM', 'askq:workers', name) == 1 then tell_workers() end
end
return {0, call('ZRANGE', 'askq:expiry', '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1] or false}
