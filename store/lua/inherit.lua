-- Copies runs of an earlier batch onto unstarted rows. Takes triples of row, old row and mark.
local batch, earlier = ARGV[1], ARGV[2]
for i = 3, #ARGV, 3 do
  local run, old = run_at(batch, tonumber(ARGV[i])), run_at(earlier, tonumber(ARGV[i + 1]))
  if call('EXISTS', run.key) == 0 and call('COPY', old.log, run.log) == 1 then
    local r = read(old.key, 'iterations', 'seconds', 'tokens', 'cost', 'lost', 'unpriced')
    call('HSET', run.key, 'iterations', r.iterations, 'seconds', r.seconds)
    for _, field in ipairs({'tokens', 'cost', 'lost', 'unpriced'}) do
      charge(run, field, r[field])
    end
    if ARGV[i + 2] ~= 'q' then
      move(run, mark_of(run), ARGV[i + 2])
      call('RPUSH', batch .. ':ends', now .. ':' .. run.row)
    end
  end
end
local shape = call('HGET', earlier, 'shape')
if shape then call('HSETNX', batch, 'shape', shape) end
settle(batch)
