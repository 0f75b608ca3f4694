-- Reports a failed model call: frees its money, and teaches the gate what it can.
local run, token, ticket, gate_key = run_named(ARGV[1]), ARGV[2], ARGV[3], ARGV[4]
local action, reason, message, billed = ARGV[5], ARGV[6], ARGV[7], ARGV[8] == '1'
local retry_after_ms, admitted_at = tonumber(ARGV[9]), tonumber(ARGV[10])
local FIRST_HOLD_MS, LONGEST_HOLD_MS, LEAST_FIRST_PEAK = 200, 20000, 5

if call('HGET', run.key, 'token') ~= token then return end
unreserve(run, ticket, billed)
local gate = read(gate_key, 'reached', 'failures', 'held_at', 'held_until', 'hold_ms', 'peak',
  'least_peak', 'calls', 'second', 'this_second', 'last_second')
for _, key in ipairs({run.batch, gate_key}) do
  if read(key, 'cold_calls').cold_calls > 0 then call('HINCRBY', key, 'cold_calls', -1) end
end
if reason ~= 'unreachable' and reason ~= 'timeout' then call('HSET', gate_key, 'reached', 1) end

local function throttle()
  local lately, this_second = calls_lately(gate)
  local peak, least_peak, hold_ms, held_at = gate.peak, gate.least_peak, gate.hold_ms, now
  if admitted_at <= gate.held_at then -- It was already on its way: one fewer was accepted.
    peak, held_at = math.max(peak - 1, least_peak), gate.held_at
  elseif admitted_at < gate.held_until + 50 + 500 / math.max(peak, 1) then -- Held too briefly.
    hold_ms = math.min(hold_ms * 2, LONGEST_HOLD_MS)
  else
    least_peak = peak > 0 and math.max(peak / 2, 0.05) or LEAST_FIRST_PEAK
    peak, hold_ms = math.max(lately - 1, least_peak), FIRST_HOLD_MS
  end
  local held_until = math.max(gate.held_until, held_at + hold_ms, now + retry_after_ms)
  call('HSET', gate_key, 'peak', peak, 'least_peak', least_peak, 'calls_at_peak', gate.calls,
    'held_at', held_at, 'hold_ms', hold_ms, 'held_until', held_until, 'failures', 0)
  if this_second > 0 and gate.second == math.floor(now / 1000) then
    call('HINCRBY', gate_key, 'this_second', -1)
  end
  call('HINCRBY', 'askq:totals', 'throttled', 1)
  return held_until - now >= LONGEST_HOLD_MS / 4
end

local function count_failure()
  local failures = call('HINCRBY', gate_key, 'failures', 1)
  if failures == FAILURES_IN_AN_OUTAGE then
    call('HSET', gate_key, 'probes', 0, 'probe_at', now + 250)
  end
  if failures >= FAILURES_IN_AN_OUTAGE and reason == 'unreachable' and gate.reached == 0 then
    pause(run.batch, reason, message)
    call('HSET', gate_key, 'failures', 0)
  end
  return failures > FAILURES_IN_AN_OUTAGE
end

if action == 'pause' then pause(run.batch, reason, message) end
local is_long_wait = action == 'wait' and throttle() or action == 'retry' and count_failure()
if is_long_wait and read(run.batch, 'state').state == 'running' then
  call('HSET', run.batch, 'message', 'Waiting for the provider. ' .. message)
end
call('PEXPIRE', gate_key, GATE_IDLE_MS)
