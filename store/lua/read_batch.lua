-- Returns the batch's fields, how many runs have lately ended in how many ms, for how many it has
-- had no reply, and its waves.
local batch, RECENT = ARGV[1], 5000
if not is_sealed(batch) then return false end
local b = read(batch, 'started_at', 'ends_before', 'replied_at')
local ended, since = call('LLEN', batch .. ':ends') - b.ends_before, b.started_at
if ended > RECENT then
  ended, since = RECENT, call('LINDEX', batch .. ':ends', -RECENT - 1):match('%d+')
end
local quiet = now - math.max(b.started_at, b.replied_at)
return {call('HGETALL', batch), ended, now - since, quiet, call('HVALS', waves_of(batch))}
