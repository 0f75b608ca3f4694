-- Renews a worker's lease. Returns the epoch and, if that is news, the runs that it may go on with.
local worker, about, lease_ms, known_epoch = ARGV[1], ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4])
local SILENCE_MS = 2500

-- If nobody could reach Redis, nobody could renew: all get one lease's time before any sweep.
if now - read('askq:fleet', 'beat_at').beat_at > SILENCE_MS then
  call('HSET', 'askq:fleet', 'sweep_from', now + lease_ms)
end
local ahead = math.max(now - wall - (now - last) / 100, 0)
call('HSET', 'askq:fleet', 'beat_at', now, 'clock', now, 'ahead', ahead)
if call('ZADD', 'askq:workers', now + lease_ms, worker) == 1 then
  call('SET', 'askq:worker:' .. worker, about)
  tell_workers()
end
for i = 5, #ARGV, 2 do call('HINCRBYFLOAT', 'askq:totals', ARGV[i], ARGV[i + 1]) end

local epoch = read('askq:fleet', 'epoch').epoch
return {epoch, epoch ~= known_epoch and call('ZRANGE', held_by(worker), 0, -1)}
