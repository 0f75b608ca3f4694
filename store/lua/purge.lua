-- Deletes the next few rows of a batch, and at last the batch. Returns 1 while more is left.
local batch, only_if_expired = arguments()
local ROWS = 500
if only_if_expired and (tonumber(call('ZSCORE', 'askq:expiry', batch)) or math.huge) > now then
  return 0
end
local b, key = read(batch, 'state', 'total', 'purged', 'reserved'), key_of(batch)
if b.state ~= 'deleting' then
  call('HSET', batch, 'state', 'deleting')
  call('ZADD', 'askq:expiry', now, batch) -- So that a sweeper finishes, if the caller does not.
  for _, index in ipairs({'askq:batches', 'askq:open', 'askq:approvals', 'askq:outages'}) do
    call('ZREM', index, batch)
  end
  call('ZREM', ready_with(batch), batch)
  if key then call('ZREM', key .. ':batches', batch) end
  for _, field in ipairs(call('HKEYS', batch)) do
    local name = field:match('^shared:(.+)')
    if name then call('ZREM', key_named(name) .. ':batches', batch) end
  end
  for _, name in ipairs(call('SMEMBERS', batch .. ':names')) do
    if call('GET', name) == batch then call('DEL', name) end
  end
  -- A fleet's workers see its waves off. A command's own worker will never start again.
  if call('HGET', batch, 'owner') ~= '' then
    for _, wave in ipairs(call('HKEYS', waves_of(batch))) do call('UNLINK', lines_of(wave)) end
    call('DEL', waves_of(batch))
  end
  if call('EXISTS', waves_of(batch)) == 0 then stop_tending(batch) end
  call('PUBLISH', batch, '')
end

-- The replies to its calls will not be read, so its key pays the most that they could cost.
local function forfeit(run)
  for _, field in ipairs(call('HKEYS', run.key)) do
    local amount = (field:find('^ticket') or field == 'wave_reserve') and release(run, field)
    if amount then spend(run, amount) end
  end
end

for row = b.purged + 1, math.min(b.purged + ROWS, b.total) do
  local run = run_at(batch, row)
  local worker = call('HGET', run.key, 'worker')
  if worker then
    free_slot(run, worker)
    tell_workers()
  end
  if key and b.reserved > 0 then forfeit(run) end
  call('UNLINK', run.key, run.log)
end
local dropped = drop_shares(batch, ROWS)
if call('HINCRBY', batch, 'purged', ROWS) < b.total or dropped == ROWS then return 1 end
local snapshot = call('SPOP', batch .. ':snapshots')
if snapshot then
  hold_snapshot(snapshot, key, -1)
  return 1
end
if key then call('HINCRBY', key, 'stored', 0 - read(batch, 'uploaded').uploaded) end
call('UNLINK', batch, batch .. ':rows', batch .. ':marks', batch .. ':ends', batch .. ':names',
  batch .. ':tool_errors', batch .. ':needs_review', batch .. ':twins', batch .. ':spent',
  batch .. ':files', batch .. ':cancelled', batch .. ':stale', batch .. ':known', batch .. ':audit')
for _, mark in pairs(PARKED) do call('UNLINK', parked_in(batch, mark)) end
forget_web_replies(batch)
call('UNLINK', batch .. ':started', batch .. ':web:errands')
call('ZREM', 'askq:site_turns', batch)
call('ZREM', 'askq:expiry', batch)
return 0
