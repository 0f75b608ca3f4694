-- Adds a step to the log, if the token holds the run and the step is the next one.
-- With a mark, the run ends. With a ticket, the model call that gave this step is settled.
-- Returns '' if the run may go on, and otherwise why it may not.
local run, token, index, step = run_named(ARGV[1]), ARGV[2], tonumber(ARGV[3]), ARGV[4]
local iterations, seconds, mark, ticket, gate_key = unpack(ARGV, 5, 9)

local function settle_call(tokens, cost, worst_cost, admitted_at, bid, counted, rpm, tpm)
  local batch = read(run.batch, 'answered_at', 'markup', 'state')
  charge(run, 'tokens', tokens)
  if cost < 0 then charge(run, 'unpriced', 1) else charge(run, 'cost', cost) end
  if worst_cost > 0 then
    unreserve(run, ticket)
    -- A dearer model answered, or the server ignores the output limit: reserve more from now on.
    if cost / worst_cost > math.max(batch.markup, 1) then
      call('HSET', run.batch, 'markup', cost / worst_cost)
    end
  end
  call('HSET', run.batch, 'warm', 1, 'answered_at', math.max(batch.answered_at, admitted_at))
  if batch.state == 'running' then call('HDEL', run.batch, 'message') end

  local gate = read(gate_key, 'warm', 'cold_at', 'cold_calls', 'call_at', 'token_at', 'token_ms')
  local call_at, token_at = gate.call_at, gate.token_at + (counted - bid) * gate.token_ms
  if gate.warm == 0 then -- The calls that went before the limits were known count against them.
    local minutes = gate.cold_calls * 60000
    if rpm > 0 then call_at = math.max(call_at, gate.cold_at + minutes / rpm) end
    if tpm > 0 then token_at = math.max(token_at, gate.cold_at + minutes * counted / tpm) end
  end
  call('HSET', gate_key, 'warm', 1, 'reached', 1, 'failures', 0, 'rpm', rpm, 'tpm', tpm,
    'call_at', call_at, 'token_at', token_at)
  call('PEXPIRE', gate_key, GATE_IDLE_MS)
end

local r, length = read(run.key, 'token', 'worker'), call('LLEN', run.log)
if r.token ~= token or index > length then return 'fenced' end
local cancelled = mark_of(run) ~= 'r'
if cancelled and mark ~= '' then return 'fenced' end
if index == length then
  call('RPUSH', run.log, step)
  call('HSET', run.key, 'iterations', iterations, 'seconds', seconds)
  if ticket then
    local figures = {}
    for i = 10, #ARGV do figures[i - 9] = tonumber(ARGV[i]) end
    settle_call(unpack(figures))
  end
  if mark ~= '' then
    unhold(run, r.worker)
    move(run, 'r', mark)
    note_end(run, mark)
    settle(run.batch)
    return ''
  end
  call('PUBLISH', run.key, '')
end
if cancelled then return 'cancelled' end
return call('HGET', run.batch, 'state') == 'running' and '' or 'paused'
