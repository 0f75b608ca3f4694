-- A webhook asks for the events of the 'fleet' or of one 'batch', or it is to 'leave' that batch.
-- Leaving makes the batch's undelivered events due, and returns their ids.
local hook, what, batch, LATEST = ARGV[1], ARGV[2], ARGV[3], 100
if what == 'fleet' then
  call('ZREMRANGEBYSCORE', 'askq:hooks', '-inf', now)
  return call('ZADD', 'askq:hooks', now + EVENTS_KEPT_MS, hook)
end
if not is_sealed(batch) then return {} end
call('HDEL', batch, 'hook', 'asked_at', 'gap_ms')
if what == 'batch' then return call('HSET', batch, 'hook', hook) end

local events, left = read(batch, 'events').events, {}
for number = math.max(events - LATEST, 1), events do
  local id = event_id(batch, number)
  call('ZADD', outbox_of(hook), 'XX', 'LT', now, id)
  if call('ZSCORE', outbox_of(hook), id) then left[#left + 1] = id end
end
return left
