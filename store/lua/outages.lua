-- Runs whose model is down or out of credit: see store/parking/outages.py.
local actions = {}

local function is_due(outage, after_ms) return now >= outage.since + after_ms end

-- The outage that keeps a model's runs from going on: its own, or that of its Batch API.
local function outage_of(batch, outages, model)
  for _, key in ipairs({model, model .. ':batch'}) do
    if is_current(batch, outages[key]) then return outages[key] end
  end
end

-- For a run that the gate has turned away. It takes its `way_out`, if it has one and the time has
-- come, and is otherwise parked. Returns whether it took it.
-- `way_out` is a WayOut, of store/parking/outages.py.
function actions.leave(run_id, token, model, way_out)
  local run = run_named(run_id)
  if call('HGET', run.key, 'token') ~= token or mark_of(run) ~= 'r' then return end
  local outages = outages_of(run.batch)
  local outage = outages[model] or outages[model .. ':batch']
  if not outage or read(run.batch, 'state').state ~= 'running' then return end
  outage = outage_of(run.batch, outages, model) or outage
  wake_lane(run.batch, lane_of(run), 2) -- Each of those will come here too.

  if way_out and not outage_of(run.batch, outages, way_out.model) then
    local is_trusted = ENDS_BY_ITSELF[outage.reason]
    if not (is_trusted or way_out.is_back) then
      way_out = nil -- A wrong key is to be seen, and not hidden.
    elseif is_due(outage, is_trusted and way_out.after_ms or 0) then
      if way_out.seat then change_model(run, way_out.seat) end
      call('HSET', run.batch, 'note:outage ' .. model, way_out.note .. outage.message)
      put_back(run, 'new_model')
      return true
    else
      outage.due_at = math.min(outage.due_at or math.huge, outage.since + way_out.after_ms)
      save_outages(run.batch, outages)
    end
  end
  call('HDEL', run.key, 'retry_at') -- The outage says when to try.
  put_back(run, 'provider', outage.number)
end

-- Whether a call that is no part of a conversation should go to the other model.
function actions.is_given_up(batch, model, other, after_ms)
  local outages = outages_of(batch)
  local outage = outages[model]
  return is_shut(batch, outage) and ENDS_BY_ITSELF[outage.reason]
    and is_due(outage, after_ms) and not outage_of(batch, outages, other)
end

-- For a call that has been out for long. One such may be a hard row, but not several, of a model that
-- has been much quicker and now answers none. The outage dates from when that began.
-- They may only have been slow, so later calls get twice as long, or none would ever be answered.
function actions.has_gone_silent(run_id, token, model, name, admitted_at, patience_ms)
  local run, gate = run_named(run_id), read(model, 'replied_at', 'usual_ms', 'down_at', 'given_up_ms')
  if admitted_at > gate.down_at then patience_ms = math.max(patience_ms, 2 * gate.given_up_ms) end
  local since = math.max(gate.replied_at, admitted_at)
  if gate.usual_ms == 0 or now - since < math.max(patience_ms, 10 * gate.usual_ms) then return end
  if call('HGET', run.key, 'token') ~= token or read(run.batch, 'state').state ~= 'running' then return end
  if is_current(run.batch, outages_of(run.batch)[model]) then return true end
  if call('ZCARD', model .. ':flying') < FAILURES_IN_AN_OUTAGE then return end
  local said = ('%s. It answered no call for %d s.'):format(name, (now - since) / 1000)
  note_outage(run.batch, model, 'down', said, since)
  call('HSET', model, 'failures', FAILURES_IN_AN_OUTAGE, 'down_at', now) -- It is tried by probes.
  call('HSET', model, 'given_up_ms', now - since)
  return true
end

function actions.refused(batch, model, message)
  if read(batch, 'state').state == 'running' then note_outage(batch, model, 'auth', message) end
end

local function look_after(batch, model, outage)
  if is_shut(batch, outage) then return end
  local row = parked_for(batch, outage, 1)[1]
  if row and model:find(':batch$') then return wake_all(batch, 'o') end -- They go in one wave.
  if row then return wake(run_at(batch, tonumber(row)), 'o') end
  -- No run is left to try it, and those that wait for another model might go to this one.
  local b = read(batch, 'q', 'r', 'o')
  if outage.reason == 'down' and b.q + b.r == 0 and b.o > 0 then end_outage(batch, model) end
end

-- Wakes the runs that may change model now, and for each model one run to try it again.
function actions.try_again()
  for _, batch in ipairs(call('ZRANGE', 'askq:outages', '-inf', now, 'BYSCORE', 'LIMIT', 0, 100)) do
    local outages = read(batch, 'state').state == 'running' and outages_of(batch) or {}
    call('ZREM', 'askq:outages', batch)
    if next(outages) then
      call('ZADD', 'askq:outages', now + BEAT_MS / 2, batch)
      for _, outage in pairs(outages) do
        if outage.due_at and outage.due_at <= now then
          outage.due_at = nil
          save_outages(batch, outages)
          wake_all(batch, 'o')
        end
      end
      for model, outage in pairs(outages) do look_after(batch, model, outage) end
      settle(batch)
    end
  end
end

return perform(actions)
