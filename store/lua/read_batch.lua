-- Returns the batch's fields, how many runs have lately ended in how many ms, and its waves.
local batch, RECENT = ARGV[1], 5000
if not is_sealed(batch) then return false end
local b = read(batch, 'started_at', 'ends_before')
local ended, since = call('LLEN', batch .. ':ends') - b.ends_before, b.started_at
if ended > RECENT then
  ended, since = RECENT, call('LINDEX', batch .. ':ends', -RECENT - 1):match('%d+')
end
return {call('HGETALL', batch), ended, now - since, call('HVALS', waves_of(batch))}
