-- A batch's state, and its place among those that are ready for a worker.

-- A command's own worker takes only its owner's batches, and a fleet's those of its agents.
local function served_as(batch)
  local owner, agent = unpack(call('HMGET', batch, 'owner', 'agent'))
  return (owner or '') ~= '' and 'owner:' .. owner or 'agent:' .. (agent or '')
end

-- Each key's batches stand apart from the operator's.
local function ready_with(batch) return (key_of(batch) or OPERATOR) .. ':ready:' .. served_as(batch) end

local function is_sealed(batch)
  local state = read(batch, 'state').state
  return state ~= 0 and state ~= 'draft' and state ~= 'deleting'
end

-- A batch's clock runs once a run is under way, at a worker or in the outside world.
local function restart_clock(batch, stopped_at, is_running)
  local since = read(batch, 'working_since').working_since
  call('HINCRBY', batch, 'worked_ms', since > 0 and math.max(stopped_at - since, 0) or 0)
  local is_working = is_running and count_of(batch, 'r' .. WOKEN_BY.outside) > 0
  call('HSET', batch, 'working_since', is_working and now or 0)
  if is_running then
    call('HSET', batch, 'started_at', now, 'ends_before', call('LLEN', batch .. ':ends'))
  end
end

local function set_state(batch, state, reason, message)
  local before, key = call('HGET', batch, 'state'), key_of(batch)
  if key and state == 'running' and call('HEXISTS', key, 'revoked_at') == 1 then
    state, reason = 'paused', 'key_revoked'
  end
  call('HSET', batch, 'state', state, 'reason', reason or '', 'message', message or '')
  wake_dear_rows(batch)
  if state == 'running' or state == 'paused' then
    call('ZADD', 'askq:open', 'NX', now, batch)
    call('ZREM', 'askq:expiry', batch)
    call('HDEL', batch, 'ended_at')
  else
    local keep_ms = read(batch, 'keep_ms').keep_ms
    if keep_ms > 0 then call('ZADD', 'askq:expiry', now + keep_ms, batch) end
    call('ZREM', 'askq:open', batch)
    call('HSET', batch, 'ended_at', now)
    call('HDEL', batch, 'told_left')
  end
  restart_clock(batch, now, state == 'running')
  if state == 'running' then
    call('HDEL', batch, 'warm', 'cold_at', 'cold_calls')
    forget_outages(batch)
  elseif before ~= 'draft' and before ~= state then
    announce_state(batch, state, reason)
  end
  call('PUBLISH', batch, '')
end

-- Brings the batch's readiness, and its state, in line with its counts.
local function settle(batch)
  local b = read(batch, 'state', 'reason', 'q', 'r', 'v', 'is_crowded')
  -- A pause for approval lasts only while nothing else is left.
  local is_asking = b.state == 'paused' and b.reason == 'approval'
  if is_asking and (b.q > 0 or count_of(batch, WOKEN_BY.person) == 0) then
    set_state(batch, 'running')
    b.state = 'running'
  end
  local is_crowded = b.is_crowded > 0 and b.v > 0 -- Until one that waits for a site is woken: queue.lua.
  if b.state == 'running' and b.q > 0 and not is_crowded then
    -- Among batches with as many running, the one that has waited longest is next.
    if call('ZADD', ready_with(batch), b.r + now % 1e10 / 1e10, batch) == 1 then
      if key_of(batch) then call('SADD', 'askq:ready_keys:' .. served_as(batch), key_of(batch)) end
      call('PUBLISH', 'askq:work', '')
    end
    return
  end
  call('ZREM', ready_with(batch), batch)
  if b.state ~= 'running' and b.state ~= 'paused' then return end
  if b.q + b.r > 0 then return end
  local outside = count_of(batch, WOKEN_BY.outside)
  if outside > 0 then
    local outage = b.state == 'running' and outside == count_of(batch, 'o') and hopeless_outage(batch)
    if outage then set_state(batch, 'paused', outage.reason, outage.message) end
    return
  end
  b = read(batch, 'state', 'total', 'h', 'c', 'p', 'u', 'dearest', 'dear_since', 'cost')
  local asking = count_of(batch, WOKEN_BY.person)
  if b.u > 0 and b.dear_since == b.cost then
    set_state(batch, 'paused', over_cap(tightest(batch), b.dearest))
  elseif b.u > 0 then -- The replies since may have shown a lower bill than was feared.
    wake_dear_rows(batch)
    settle(batch)
  elseif b.h + asking == 0 and b.p > 0 then -- One of them takes the cut: see store/cascade.py.
    local row = call('GET', batch .. ':marks'):find('p', 1, true)
    call('HSET', batch, 'cutter', row)
    move(run_at(batch, row), 'p', 'q')
    settle(batch)
  elseif b.h + asking == 0 and count_of(batch, WOKEN_BY.rows) > 0 then
    wake_all(batch, WOKEN_BY.rows) -- No row is left to wake them, so each looks for itself.
    settle(batch)
  elseif b.h + asking == 0 then
    local was_cancelled = b.c > 0 and call('HEXISTS', batch, 'was_cancelled') == 1
    if not was_cancelled then call('HDEL', batch, 'was_cancelled') end
    set_state(batch, (was_cancelled or b.c == b.total) and 'cancelled' or 'finished')
  elseif b.state == 'running' and asking > 0 then
    set_state(batch, 'paused', 'approval')
  elseif b.state == 'running' then
    set_state(batch, 'paused', 'user', 'The sample is done. The other rows have not been started.')
  end
end

-- For a batch in which ended rows have been queued again. A paused one stays paused: a retry of
-- some rows must not start spending on all the others.
local function reopen(batch)
  local state = read(batch, 'state').state
  if state == 'cancelled' then call('HSET', batch, 'was_cancelled', 1) end
  if state == 'finished' or state == 'cancelled' then set_state(batch, 'running') end
end

local function pause(batch, reason, message)
  if read(batch, 'state').state == 'running' then
    set_state(batch, 'paused', reason, message)
    settle(batch)
  end
end
