-- A worker has tools that need approval. A worker that knows nothing of approvals would just call
-- them, so this lane's batches move out of its sight: those that are there, and for a day new ones.
local lane, DAY_MS, BATCHES = ARGV[1], 86400000, 1000
call('SET', 'askq:approving:' .. lane, 1, 'PX', DAY_MS)
for _, batch in ipairs(call('ZRANGE', 'askq:lane:' .. lane, 0, BATCHES - 1)) do
  need(batch, 'approval')
end
