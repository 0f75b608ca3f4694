-- Reports a failed model call: frees its money, teaches the gate, and counts the run's tries.
-- Returns what the run should do:
--   again   try again        probe   send a probe, and then try again
--   end     give up          doubt   give up, if the provider answers other calls
-- `fault` is a Fault, of store/gate/arguments.py.
local run_id, token, fault = arguments()
local run, ticket, gate_key, is_probe = run_named(run_id), fault.ticket, fault.gate, fault.is_probe
local action, reason, message = fault.action, fault.reason, fault.message
local admitted_at, retry_after_ms = fault.admitted_at, fault.retry_after_ms

local FIRST_HOLD_MS, LONGEST_HOLD_MS, LEAST_FIRST_PEAK = 200, 20000, 5
local EXCESS_AT_A_LIMIT, CALLS_OF_GRACE = 3, 20
local FIRST_NOISE, NOISE_STEP, MOST_NOISE = 0.3, 0.15, 0.6
local TRIES, REFUSALS_BEFORE_PROBING, LONGEST_BACKOFF_MS = 5, 8, 10000
local LONGEST_THROTTLING_MS = 90000 -- A limit by the minute is no outage.

if call('HGET', run.key, 'token') ~= token then return 'again' end
local r = read(run.key, 'tries', 'refusals', 'timeouts')
local gate = read(gate_key, 'reached', 'failures', 'held_at', 'held_until', 'hold_ms', 'asked_ms',
  'peak', 'least_peak', 'calls', 'calls_at_peak', 'second', 'this_second', 'last_second',
  'noise', 'refused', 'uncured', 'streak', 'streak_from', 'streak_to', 'replied_at', 'usual_ms',
  'unanswered_from')
local flying, flight = gate_key .. ':flying', flight_of(run, token, ticket)
local number = tonumber(call('ZSCORE', flying, flight)) -- Among all of the gate's calls.

-- If the batch can go on without this model, only its own runs are held up. Returns whether so.
local function hold_up(why, since)
  if not fault.waits_out[why] then return false end
  note_outage(run.batch, model_of(gate_key), why, fault.model .. '. ' .. message, since)
  return true
end

local function stop() if not hold_up(reason) then pause(run.batch, reason, message) end end

-- Its address may be wrong. The gate forgets after an hour, and the batch does not.
local function was_never_reached()
  local has_answered = call('HEXISTS', run.batch, 'answered_at' .. model_of(gate_key)) == 1
  return reason == 'unreachable' and gate.reached == 0 and not (has_answered and fault.waits_out.down)
end

-- Calls a second. The last second says nothing of a low rate, but the mean since the hold does.
local function accepted_rate()
  local lately, this_second, last_second = calls_lately(gate)
  local mean = 1000 * (gate.calls - gate.calls_at_peak - gate.refused) / (now - gate.held_at)
  return math.max(math.min(lately, math.max(this_second, last_second)) - 1, mean)
end

-- Twice the share that was refused before the streak, or a step up if slowing down was no cure.
local function noise_seen()
  local calls_before = math.max(gate.streak_from - gate.calls_at_peak, 0) + CALLS_OF_GRACE
  local share = (gate.refused - gate.streak) / calls_before
  return math.min(math.max(2 * share, gate.uncured * (gate.noise + NOISE_STEP)), MOST_NOISE)
end

local function slow_down()
  local hold_ms = FIRST_HOLD_MS
  if admitted_at < gate.held_until + 50 + 1000 * EXCESS_AT_A_LIMIT / math.max(gate.peak, 1) then
    hold_ms = math.min(gate.hold_ms * 2, LONGEST_HOLD_MS) -- All were refused: it was too short.
  else
    local least_peak = gate.peak > 0 and math.max(gate.peak / 2, 0.05) or LEAST_FIRST_PEAK
    call('HSET', gate_key, 'peak', math.max(accepted_rate(), least_peak), 'least_peak', least_peak,
      'noise', noise_seen())
  end
  call('HSET', gate_key, 'held_at', now, 'hold_ms', hold_ms, 'calls_at_peak', gate.calls,
    'streak', 0, 'refused', 0, 'uncured', 0)
  return hold_ms
end

-- A streak is the latest refusals, for as long as they are thicker than noise. It is measured in
-- calls as they were sent, since their refusals come late and in any order. Returns its excess.
local function extend_streak()
  local noise, streak = gate.peak > 0 and gate.noise or FIRST_NOISE, gate.streak + 1
  local from, to = math.min(gate.streak_from, number), math.max(gate.streak_to, number)
  if streak == 1 or streak - noise * (to - from) < 1 then streak, from, to = 1, number, number end
  gate.streak, gate.streak_from = streak, from
  call('HSET', gate_key, 'streak', streak, 'streak_from', from, 'streak_to', to)
  local grace = retry_after_ms > LONG_WAIT_MS and 0 or CALLS_OF_GRACE -- Noise asks no long wait.
  return streak - noise * (to - from + grace)
end

local function learn_from_refusal()
  local hold_ms = 0
  if admitted_at <= gate.held_at then -- It was already on its way: one fewer was accepted.
    if gate.peak > 0 then call('HSET', gate_key, 'peak', math.max(gate.peak - 1, gate.least_peak)) end
  else
    -- Noise is what slowing down did not cure: a stray refusal, among calls that went through.
    local is_stray = gate.calls - gate.calls_at_peak > 4 * (gate.refused + 1)
    if is_stray and gate.peak > 0 and recovery(gate) < 0.7 then gate.uncured = 1 end
    gate.refused = gate.refused + 1
    call('HSET', gate_key, 'refused', gate.refused, 'uncured', gate.uncured)
    if extend_streak() < EXCESS_AT_A_LIMIT then return end
    hold_ms = slow_down()
  end
  -- It takes two refusals to ask a long wait of the whole fleet: one may be about its own row.
  local asked_ms = math.min(retry_after_ms, math.max(gate.asked_ms, LONG_WAIT_MS))
  gate.held_until = math.max(gate.held_until, now + hold_ms, now + asked_ms)
  call('HSET', gate_key, 'held_until', gate.held_until)
end

local function refused()
  call('HINCRBY', 'askq:totals', 'throttled', 1)
  call('HSET', gate_key, 'failures', 0, 'asked_ms', retry_after_ms)
  -- A batch's last rows, refused again and again, say more of themselves than of the provider.
  local batch = read(run.batch, 'q', 'replied_at', 'started_at')
  if is_probe or r.refusals < 2 or batch.q > 0 then learn_from_refusal() end
  local since = math.max(gate.replied_at, batch.started_at)
  local is_shut_out = gate.held_until > now and gate.held_until - since > LONGEST_THROTTLING_MS
  if is_shut_out and gate_key == model_of(gate_key) then hold_up('down') end -- Flex is sold so.
  if gate.this_second > 0 and gate.second == math.floor(now / 1000) then
    call('HINCRBY', gate_key, 'this_second', -1)
  end
  -- It is only judged once the other rows have gone first, and while its probes get through.
  local is_alone = now - batch.replied_at > LONGEST_BACKOFF_MS
  r.refusals = r.refusals + (is_probe and 0 or 1)
  if is_probe or not is_alone then r.refusals = math.min(r.refusals, REFUSALS_BEFORE_PROBING) end
  return 25 * 2 ^ r.refusals
end

local function count_failure(since)
  local failures = call('HINCRBY', gate_key, 'failures', 1)
  if failures == FAILURES_IN_AN_OUTAGE then
    call('HSET', gate_key, 'down_at', now, 'probes', 0, 'probe_at', now + 250)
  end
  if not was_never_reached() then
    if is_probe and hold_up('down', since) then return end
  elseif failures >= FAILURES_IN_AN_OUTAGE then
    stop()
    call('HSET', gate_key, 'failures', 0)
    return
  end
  if failures > FAILURES_IN_AN_OUTAGE and read(run.batch, 'state').state == 'running' then
    call('HSET', run.batch, 'message', 'Waiting for the provider. ' .. message, 'waiting_until', 0)
  end
end

-- The time is the run's own to lose if the provider answered others once the reply was overdue.
local function timed_out()
  local overdue_at = admitted_at + gate.usual_ms
  local is_silent = now > overdue_at and gate.replied_at < (overdue_at + now) / 2
  if not is_probe then r.timeouts = r.timeouts + (is_silent and 1 or 2) end
  if gate.unanswered_from <= gate.replied_at then -- An outage would date from then.
    gate.unanswered_from = math.max(admitted_at, gate.replied_at + 1)
    call('HSET', gate_key, 'unanswered_from', gate.unanswered_from)
  end
  local since = math.max(gate.unanswered_from, read(run.batch, 'started_at').started_at)
  if is_probe or r.timeouts == 1 then return count_failure(since) end
  if is_silent then call('HSET', gate_key, 'usual_ms', now - admitted_at) end -- It is just slow.
end

local function failed()
  if action == 'retry' then count_failure() end
  local may_be_its_last = reason ~= 'overloaded' -- That is never a row's fault.
  if not is_probe and (may_be_its_last or r.tries + 1 < TRIES) then r.tries = r.tries + 1 end
  return action == 'retry' and r.tries < TRIES and 125 * 2 ^ r.tries
end

local reserved = read(run.key, ticket)[ticket]
unreserve(run, ticket, fault.is_billed and not (fault.cost or fault.unpriced))
if number then
  local cost = fault.cost or 0
  if fault.unpriced then charge_unpriced(run, 0, unpack(fault.unpriced)) end
  if reserved > 0 and cost > reserved then learn_bill(run.batch, 1, cost, 1) end
  if cost > 0 then
    charge_unlogged(run, cost)
    call('HINCRBYFLOAT', 'askq:totals', 'cost_usd', cost / 1e9)
  end
  call('ZREM', flying, flight)
  if read(run.batch, 'cold_calls').cold_calls > 0 then call('HINCRBY', run.batch, 'cold_calls', -1) end
  if reason ~= 'unreachable' and reason ~= 'timeout' then call('HSET', gate_key, 'reached', 1) end
  if action == 'pause' then stop() end
  if action ~= 'pause' and action ~= 'end' then
    local learn = action == 'wait' and refused or reason == 'timeout' and timed_out or failed
    local backoff_ms = math.min(learn() or 0, LONGEST_BACKOFF_MS) * (1 + run.row % 16 / 64)
    -- Of the waits that a provider asks for, only a 429's is believed beyond the longest backoff.
    local asked_ms = action == 'wait' and retry_after_ms or math.min(retry_after_ms, LONGEST_BACKOFF_MS)
    call('HSET', run.key, 'tries', r.tries, 'refusals', r.refusals, 'timeouts', r.timeouts,
      'failed_at', now, 'retry_at', now + math.ceil(math.max(backoff_ms, asked_ms)))
    call('HSET', gate_key, 'message', message, 'said_to', run.batch)
  end
  keep_gate(gate_key, math.max(gate.held_until - now, 0))
end

if action == 'end' or action == 'pause' then return 'end' end
if is_probe then return 'again' end
if action == 'wait' then
  local snubs = r.refusals - REFUSALS_BEFORE_PROBING
  return snubs >= TRIES and 'doubt' or snubs > 0 and 'probe' or 'again'
end
if reason == 'timeout' then return r.timeouts > 1 and 'end' or 'doubt' end
if fault.is_billed and r.tries > TRIES then return 'end' end
return (action == 'doubt' or r.tries >= TRIES) and 'doubt' or 'again'
