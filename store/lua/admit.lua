-- The gate before every model call: store/gate/__init__.py explains it. Returns one of:
--   go or probe, the time, the calls in flight ahead of this one
--   wait, for how many ms: the runs behind this one would have to wait too
--   aside, for how many ms: only this run has to wait
--   behind, for how many ms: the same, but it is to keep its place among the rows
--   why the run must leave
-- `bid` is an Admission, of store/gate/arguments.py.
local run_id, token, bid = arguments()
local run, ticket, gate_key, flying = run_named(run_id), bid.ticket, bid.gate, bid.gate .. ':flying'

-- With 2.5% for callers that come early, this stays under a limit that is enforced each second.
local SHARE, EARLY_MS = 0.95, 25
local FIRST_CALLS, DOUBLING_MS, POLL_MS, ROWS_TO_TRY = 8, 5000, 25, 500

local r = read(run.key, 'token', 'retry_at', 'iterations')
if r.token ~= token then return {'fenced'} end
if mark_of(run) ~= 'r' then return {'cancelled'} end
unreserve(run, ticket)
local column = column_suffix(run)
local billed = 'billed' .. column .. model_of(gate_key) -- Each model of each column has its bill.
local batch = read(run.batch, 'state', 'version', 'warm', billed, 'trial_over' .. column, 'outages')
local has_shown_bill = batch.warm > 0 and batch[billed] == bid.version + 1
if batch.state ~= 'running' then return {'paused'} end
if batch.version ~= bid.version then return {'waiting'} end
local outages = batch.outages ~= 0 and outages_of(run.batch)
local known_outage = outages and outages[model_of(gate_key)]
if is_shut(run.batch, known_outage) then return {'provider'} end
local gate = read(gate_key, 'warm', 'window', 'rpm', 'tpm', 'call_at', 'token_at', 'token_ms',
  'held_until', 'peak', 'calls', 'calls_at_peak', 'second', 'this_second', 'last_second',
  'failures')

-- A wait that began before the batch was started or resumed is over: the key may be new.
local function is_called_off(began_at)
  local b = read(run.batch, 'started_at', 'resumed_at')
  return began_at < math.max(b.started_at, b.resumed_at)
end

-- A provider's words may quote a question, so only the batch that they were said to shows them.
local function show_wait(ends_at)
  local g = read(gate_key, 'message', 'said_to', 'replied_at')
  if g.message ~= 0 and now - g.replied_at > LONG_WAIT_MS then
    local said = g.said_to == run.batch and g.message or 'It has turned away calls of another batch.'
    call('HSET', run.batch, 'message', 'Waiting for the provider. ' .. said, 'waiting_until', ends_at)
  end
end

if gate.held_until > now + LONG_WAIT_MS then
  if is_called_off(read(gate_key, 'held_at').held_at) then
    gate.held_until, gate.peak, gate.calls_at_peak = 0, 0, gate.calls
    call('HSET', gate_key, 'held_until', 0, 'peak', 0, 'calls_at_peak', gate.calls)
  else
    show_wait(gate.held_until)
  end
end
local is_backing_off = r.retry_at > now and not bid.is_probe
if is_backing_off and not is_called_off(read(run.key, 'failed_at').failed_at) then
  if r.retry_at > math.max(now + LONG_WAIT_MS, gate.held_until) then show_wait(r.retry_at) end
  return {'aside', r.retry_at - now}
end

-- Whether another row's call may fit in what is left. If no call so far would have, some rows are
-- tried all the same, unless the cap is nearly spent.
local function may_others_fit(budget, least_reserve)
  local b = read(run.batch, 'q', 'r', 'u')
  local has_fitted = least_reserve > 0 and least_reserve <= budget.left
  return b.q + b.r > 1 and (has_fitted or (b.u < ROWS_TO_TRY and budget.left > budget.cap / 100))
end

local function is_first_call_out(budget, field)
  local its_run, its_ticket = (call('HGET', budget, field) or ''):match('(%S+) (%S+)')
  return its_run and call('HEXISTS', its_run, its_ticket) == 1
end

local function show_other_batches()
  local b = read(run.batch, 'reserved', 'started_at', 'replied_at')
  if b.reserved == 0 and now - math.max(b.started_at, b.replied_at) > LONG_WAIT_MS then
    call('HSET', run.batch, 'message', "Calls of its key's other batches may need what is left of "
      .. 'the budget. It goes on as they are answered.')
  end
end

if batch['trial_over' .. column] == 0 and waits_for_trial(run, column, r.iterations) then
  return {'behind', 10 * POLL_MS}
end

-- Money. Calls go one at a time until a reply has shown how these settings are billed.
-- They go together only if they would all fit by the worst reading of that bill.
-- A new run must leave as much again as is in flight, so that started runs can finish.
local amount = marked_up(run.batch, bid.worst_cost)
local bill = is_capped(run.batch) and read(run.batch, 'least_reserve', 'doubt')
local firsts = {} -- The Budgets for which this call is to show the bill, each with its field.
if bill and not has_shown_bill then
  firsts[run.batch] = 'to_be_' .. billed
  local key, model = key_of(run.batch), model_of(gate_key)
  local known = key and read(key, 'cap').cap > 0 and bill_of_key(key, model)
  if known and not known.is_recent then firsts[key] = 'to_be_billed' .. model end
  if known then
    amount = math.max(amount, math.ceil(bid.worst_cost * known.markup + known.fee))
    bill.doubt = math.max(bill.doubt, known.doubt)
  end
  for budget, field in pairs(firsts) do
    if is_first_call_out(budget, field) then return {'wait', POLL_MS} end
  end
end
if bill then
  local has_room, budget = fits(run.batch, amount, bill.doubt, bid.is_new_run and 2 or 1)
  if not has_room then
    if amount > budget.left and may_others_fit(budget, bill.least_reserve) then
      call('HSETNX', run.batch, 'dear_since', read(run.batch, 'cost').cost)
      call('HSET', run.batch, 'dearest', math.max(read(run.batch, 'dearest').dearest, amount))
      return {'too_dear'}
    end
    if is_worth_waiting(run.batch, budget, amount) then
      show_other_batches()
      return {'wait', POLL_MS}
    end
    pause(run.batch, over_cap(budget, amount))
    return {'paused'}
  end
end

local outage = gate.failures >= FAILURES_IN_AN_OUTAGE and read(gate_key, 'probe_at', 'probes')
local opens_at = math.max(gate.held_until, gate.call_at - EARLY_MS, gate.token_at - EARLY_MS)
if outage then opens_at = math.max(opens_at, outage.probe_at) end
local is_scout = is_current(run.batch, known_outage)
if is_scout and opens_at > now + POLL_MS then
  put_off_try(known_outage)
  save_outages(run.batch, outages)
  return {'provider'}
end
if opens_at > now then return {'wait', math.ceil(opens_at - now)} end

-- Until a reply shows that the settings work and what the limits are, only a few calls go.
-- They become more with time, or a slow model would hold up its whole batch.
local function first_calls(key)
  call('HSETNX', key, 'cold_at', now)
  return FIRST_CALLS * 2 ^ math.floor((now - read(key, 'cold_at').cold_at) / DOUBLING_MS)
end

-- A call whose run has left its worker, in whatever way, is no longer in flight.
local function has_gone(flight)
  local id, its_token = flight:match('^(%S+) (%S+)')
  return call('HGET', 'askq:' .. id, 'token') ~= its_token
end

local ahead = call('ZCARD', flying)
local window = gate.warm == 0 and first_calls(gate_key) or gate.window
local is_full = window > 0 and ahead >= window and not outage
if ahead > 0 and (is_full or gate.calls % 64 == 0) then -- Look at one, and if need be at all.
  local place = is_full and now % ahead or 0
  if has_gone(call('ZRANGE', flying, place, place)[1]) then
    for _, flight in ipairs(call('ZRANGE', flying, 0, -1)) do
      if has_gone(flight) then ahead = ahead - call('ZREM', flying, flight) end
    end
  end
  if is_full and ahead >= window then -- Until about when the next reply is due.
    return {'wait', math.max(read(gate_key, 'usual_ms').usual_ms / window, POLL_MS)}
  end
end
if batch.warm == 0 then
  local cold_calls = read(run.batch, 'cold_calls').cold_calls
  if cold_calls >= first_calls(run.batch) then return {'wait', POLL_MS} end
  call('HINCRBY', run.batch, 'cold_calls', 1)
end

-- What the user has set outranks what a header states.
local function per_second(set, stated)
  return (set > 0 and set or stated > 0 and stated or math.huge) * SHARE / 60
end

-- At first the rate doubles every 0.2 s, so that an unstated limit is met and not leapt over.
local rate = 100 + 3.5 * (gate.calls - gate.calls_at_peak)
if gate.peak > 0 then
  -- 85% of the rate that was refused, back to it slowly, and past it ever faster.
  rate = gate.peak * (1 + 0.15 * (recovery(gate) - 1) ^ 3)
end
local call_ms = 1000 / math.min(per_second(bid.rpm, gate.rpm), rate)
local token_ms = 1000 / per_second(bid.tpm, gate.tpm)
local _, this_second, last_second = calls_lately(gate)
update(gate_key, gate, 'calls', gate.calls + 1, 'token_ms', token_ms,
  'call_at', math.max(gate.call_at, now) + call_ms,
  'token_at', math.max(gate.token_at, now) + token_ms * bid.tokens,
  'second', math.floor(now / 1000), 'this_second', this_second + 1, 'last_second', last_second)
call('ZADD', flying, gate.calls, flight_of(run, token, ticket))
if ahead == 0 or gate.calls % 64 == 0 then keep_gate(gate_key, 0) end
bill_to(run, bid.account)
reserve(run, ticket, amount)
if bid.worst_tokens then call('HSET', run.key, 'tokens_of_' .. ticket, bid.worst_tokens) end
if bill and (bill.least_reserve == 0 or amount < bill.least_reserve) then
  call('HSET', run.batch, 'least_reserve', amount)
end
for budget, field in pairs(firsts) do call('HSET', budget, field, run.key .. ' ' .. ticket) end
if outage then
  local pause_ms = math.min(1000 * 2 ^ outage.probes, 10000)
  call('HSET', gate_key, 'probes', outage.probes + 1, 'probe_at', now + pause_ms)
end
if is_scout then
  known_outage.scout = {run.row, ticket}
  put_off_try(known_outage)
  save_outages(run.batch, outages)
end
return {(outage or bid.is_probe) and 'probe' or 'go', now, ahead}
