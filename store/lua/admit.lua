-- The gate before every model call. Returns one of:
--   go, the time       probe, the time       wait, for how many ms       why the run must leave
local run, token, ticket, gate_key = run_named(ARGV[1]), ARGV[2], ARGV[3], ARGV[4]
local version, tokens, worst_cost = tonumber(ARGV[5]), tonumber(ARGV[6]), tonumber(ARGV[7])
local is_new_run, set_rpm, set_tpm = ARGV[8] == '1', tonumber(ARGV[9]), tonumber(ARGV[10])

-- With 2.5% for callers that come early, this stays under a limit that is enforced each second.
local SHARE, EARLY_MS = 0.95, 25
local FIRST_CALLS, DOUBLING_MS, POLL_MS = 8, 5000, 25

if call('HGET', run.key, 'token') ~= token then return {'fenced', 0} end
if mark_of(run) ~= 'r' then return {'cancelled', 0} end
if worst_cost > 0 then unreserve(run, ticket) end
local batch = read(run.batch, 'state', 'version', 'cap', 'cost', 'reserved', 'markup',
  'warm', 'cold_at', 'cold_calls')
if batch.state ~= 'running' then return {'paused', 0} end
if batch.version ~= version then return {'waiting', 0} end
local gate = read(gate_key, 'warm', 'cold_at', 'cold_calls', 'rpm', 'tpm', 'call_at', 'token_at',
  'held_until', 'peak', 'calls', 'calls_at_peak', 'second', 'this_second', 'last_second',
  'failures', 'probe_at', 'probes')

-- Money. A new run must leave as much again as is in flight, so that started runs can finish.
local reserve = math.ceil(worst_cost * math.max(batch.markup, 1))
if reserve > 0 then
  local in_flight = batch.reserved * (is_new_run and 2 or 1)
  if batch.cost + in_flight + reserve > batch.cap then
    if batch.reserved > 0 then return {'wait', POLL_MS} end
    local said = 'The next call could cost $%.4f, and $%.4f of the cap is left.'
    local need, left = math.ceil(reserve / 1e5), math.floor((batch.cap - batch.cost) / 1e5)
    pause(run.batch, 'spend_cap', said:format(need / 1e4, math.max(left, 0) / 1e4))
    return {'paused', 0}
  end
end

-- Until a reply shows that the settings work and what the limits are, only a few calls go.
-- They become more with time, or a slow model would hold up its whole batch.
for _, each in ipairs({batch, gate}) do
  if each.cold_at == 0 then each.cold_at = now end
  local allowed = FIRST_CALLS * 2 ^ math.floor((now - each.cold_at) / DOUBLING_MS)
  if each.warm == 0 and each.cold_calls >= allowed then return {'wait', POLL_MS} end
end

local is_down = gate.failures >= FAILURES_IN_AN_OUTAGE
local opens_at = math.max(gate.held_until, gate.call_at - EARLY_MS, gate.token_at - EARLY_MS)
if is_down then opens_at = math.max(opens_at, gate.probe_at) end
if opens_at > now then return {'wait', math.ceil(opens_at - now)} end

local function per_second(set, stated)
  return math.min(set > 0 and set or math.huge, stated > 0 and stated or math.huge) * SHARE / 60
end

-- After a 429: 85% of the rate that was refused, back to it slowly, and past it ever faster.
local function learned_rate()
  if gate.peak == 0 then return math.huge end
  local ms, calls = now - gate.held_until, gate.calls - gate.calls_at_peak
  local progress = math.max(ms / 10000, math.min(calls / 40, ms / 3000))
  return gate.peak * (1 + 0.15 * (progress - 1) ^ 3)
end

-- This doubles the rate every 0.2 s at first, so that an unstated limit is met and not leapt over.
local ramp = 100 + 3.5 * gate.calls
local call_ms = 1000 / math.min(per_second(set_rpm, gate.rpm), learned_rate(), ramp)
local token_ms = 1000 / per_second(set_tpm, gate.tpm)
local _, this_second, last_second = calls_lately(gate)
call('HSET', gate_key, 'calls', gate.calls + 1, 'token_ms', token_ms,
  'call_at', math.max(gate.call_at, now) + call_ms,
  'token_at', math.max(gate.token_at, now) + token_ms * tokens,
  'second', math.floor(now / 1000), 'this_second', this_second + 1, 'last_second', last_second)
for key, each in pairs({[run.batch] = batch, [gate_key] = gate}) do
  if each.warm == 0 then
    call('HSET', key, 'cold_at', each.cold_at, 'cold_calls', each.cold_calls + 1)
  end
end
if gate.calls == 0 then call('PEXPIRE', gate_key, GATE_IDLE_MS) end
if reserve > 0 then
  call('HSET', run.key, ticket, reserve)
  call('HINCRBY', run.batch, 'reserved', reserve)
end
if is_down then
  local pause_ms = math.min(1000 * 2 ^ gate.probes, 10000)
  call('HSET', gate_key, 'probes', gate.probes + 1, 'probe_at', now + pause_ms)
end
return {is_down and 'probe' or 'go', now}
