-- Ends a sender's turn. Takes pairs of an event's id and when to try it again, or -1 for never.
local outbox, sender, rest_ms = outbox_of(ARGV[1]), ARGV[2], tonumber(ARGV[3])
for i = 4, #ARGV, 2 do
  if ARGV[i + 1] == '-1' then
    call('ZREM', outbox, ARGV[i])
    call('HDEL', outbox .. ':events', ARGV[i])
  else
    call('ZADD', outbox, 'XX', now + ARGV[i + 1], ARGV[i])
  end
end
if call('GET', outbox .. ':sender') ~= sender then return end
call('DEL', outbox .. ':sender')
if rest_ms > 0 then call('SET', outbox .. ':sender', 'nobody', 'PX', rest_ms) end
