-- Returns how many of a call's ms were spent waiting for the provider, and not on its reply.
local gate_key, admitted_at, ahead = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local took, is_answered = tonumber(ARGV[4]), ARGV[5] == '1'
local gate = read(gate_key, 'window', 'width', 'usual_width', 'queued', 'usual_ms', 'replied_at',
  'silent_from', 'silent_until')

-- In a silence, such as the one that this very reply has ended.
local silent_ms = gate.silent_until - math.max(gate.silent_from, admitted_at)
if is_answered then
  silent_ms = math.max(silent_ms, admitted_at + took - math.max(gate.replied_at, admitted_at))
end
local working = took
if is_silence(gate, silent_ms) then working = math.min(took, math.max(took - silent_ms, gate.usual_ms)) end

-- In the server's own queue. While replies come, a call with none yet has the benefit of the doubt.
local is_answering = gate.usual_ms > 0 and not is_silence(gate, now - gate.replied_at)
if gate.window > 0 or (is_answered and gate.queued > 0) or (not is_answered and is_answering) then
  -- Calls that reach the server out of order make `width` too high. A lasting queue shows better.
  local width = gate.queued >= gate.width and math.max(gate.usual_width, 1) or gate.width
  working = working * math.min(width / (ahead + 1), 1)
end
return math.floor(took - working)
