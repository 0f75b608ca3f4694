-- Returns how many of a call's ms were spent waiting for the provider, and not on its reply.
local gate_key, admitted_at, ahead, took, is_answered = arguments()
local gate = read(gate_key, 'least_ms', 'at_once', 'moved_at', 'usual_ms', 'replied_at',
  'silent_from', 'silent_until', 'overlaps')

-- Calls that are sent closer together than this may reach the server in any order.
local TOGETHER_MS = 1000

-- A call stands in the server's queue for as long as only calls sent before it are answered.
-- While no two replies have come close together, the server may work on one call at a time, and
-- take them in any order.
local function queued_ms()
  if (gate.at_once > 1 and ahead < gate.at_once) or is_prompt(gate, took) then return 0 end
  local later = admitted_at + TOGETHER_MS
  local passed_at = call('ZRANGE', gate_key .. ':answered', later, 'inf', 'BYSCORE', 'LIMIT', 0, 1)[1]
  if passed_at and gate.overlaps == 1 then return passed_at - gate.least_ms - admitted_at end
  local is_moving = gate.moved_at > admitted_at and not is_silence(gate, now - gate.moved_at)
  return (is_moving and not is_answered) and took or gate.moved_at - admitted_at
end

-- In a silence, such as the one that this very reply has ended.
local function silent_ms()
  local ms = gate.silent_until - math.max(gate.silent_from, admitted_at)
  if is_answered then
    ms = math.max(ms, admitted_at + took - math.max(gate.replied_at, admitted_at))
  end
  return is_silence(gate, ms) and math.min(ms, took - gate.usual_ms) or 0
end

return math.min(math.max(queued_ms(), 0) + math.max(silent_ms(), 0), took)
