-- A webhook's undelivered events. prelude/events.lua stores them.
local hook = arguments()
local outbox, actions = outbox_of(hook), {}

function actions.watch_fleet()
  call('ZREMRANGEBYSCORE', 'askq:hooks', '-inf', now)
  call('ZADD', 'askq:hooks', now + EVENTS_KEPT_MS, hook)
end

function actions.watch(batch)
  if not is_sealed(batch) then return end
  call('HDEL', batch, 'asked_at', 'gap_ms')
  call('HSET', batch, 'hook', hook)
end

-- Makes the batch's latest undelivered events due, and returns their ids.
function actions.unwatch(batch)
  if not is_sealed(batch) then return {} end
  call('HDEL', batch, 'hook', 'asked_at', 'gap_ms')
  local events, left, LATEST = read(batch, 'events').events, {}, 100
  for number = math.max(events - LATEST, 1), events do
    local id = event_id(batch, number)
    call('ZADD', outbox, 'XX', 'LT', now, id)
    if call('ZSCORE', outbox, id) then left[#left + 1] = id end
  end
  return left
end

-- Gives a sender its turn, and some events that are due: no two of one batch, to keep their order.
-- Also returns how many events have been lost to a full outbox.
function actions.take(sender, turn_ms)
  local EVENTS = 20
  local due = call('ZRANGE', outbox, '-inf', now, 'BYSCORE', 'LIMIT', 0, EVENTS)
  if #due == 0 or (call('GET', outbox .. ':sender') or sender) ~= sender then return {{}, 0} end
  call('SET', outbox .. ':sender', sender, 'PX', turn_ms)

  local taken, batches = {}, {}
  for _, id in ipairs(due) do
    local event = cjson.decode(call('HGET', outbox .. ':events', id))
    if not batches[event.batch] then
      batches[event.batch], event.tries = true, event.tries + 1
      taken[#taken + 1] = {id, cjson.encode(event)}
      call('HSET', outbox .. ':events', unpack(taken[#taken]))
    end
  end
  local lost = read(outbox .. ':events', 'lost').lost
  call('HDEL', outbox .. ':events', 'lost')
  return {taken, lost}
end

-- Ends a sender's turn. Each event that it took is tried again in so many ms, or with false never.
function actions.report(sender, again_in_ms, rest_ms)
  for id, ms in pairs(again_in_ms) do
    if ms then
      call('ZADD', outbox, 'XX', now + ms, id)
    else
      call('ZREM', outbox, id)
      call('HDEL', outbox .. ':events', id)
    end
  end
  if call('GET', outbox .. ':sender') ~= sender then return end
  call('DEL', outbox .. ':sender')
  if rest_ms > 0 then call('SET', outbox .. ':sender', 'nobody', 'PX', rest_ms) end
end

return perform(actions)
