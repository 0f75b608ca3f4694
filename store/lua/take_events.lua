-- Gives a sender its turn, and some events that are due: no two of one batch, to keep their order.
-- Also returns how many events have been lost to a full outbox.
local outbox, sender, turn_ms, EVENTS = outbox_of(ARGV[1]), ARGV[2], ARGV[3], 20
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
