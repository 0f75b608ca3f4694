-- What the gate's scripts share: see store/gate.

local GATE_IDLE_MS, FAILURES_IN_AN_OUTAGE, LONG_WAIT_MS = 3600000, 4, 5000
local LEAST_SILENCE_MS = 1000

local function keep_gate(key, held_ms)
  call('PEXPIRE', key, GATE_IDLE_MS + held_ms)
  call('PEXPIRE', key .. ':flying', GATE_IDLE_MS + held_ms)
end

local function flight_of(run, token, ticket) return run.id .. ' ' .. token .. ' ' .. ticket end

-- 0 when the gate has just slowed down, and 1 when it is back at the rate that was refused.
local function recovery(gate)
  local ms, calls = now - gate.held_until, gate.calls - gate.calls_at_peak
  return math.max(ms / 10000, math.min(calls / 40, ms / 3000))
end

local function is_silence(gate, ms)
  return gate.usual_ms > 0 and ms > 2 * gate.usual_ms + LEAST_SILENCE_MS
end

-- How many calls the gate has let through in the last second.
local function calls_lately(gate)
  local age = math.floor(now / 1000) - gate.second
  local this = age == 0 and gate.this_second or 0
  local last = age == 0 and gate.last_second or age == 1 and gate.this_second or 0
  return this + last * (1 - now % 1000 / 1000), this, last
end
