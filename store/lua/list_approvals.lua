-- Returns the runs that wait for approval, from a batch's row on, and the run to go on from.
-- The scope is that 'run', that 'batch', or 'all' the batches from there on.
local from, first_row, limit, scope = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4]
local MAX_BYTES, found, bytes = 2 ^ 20, {}, 0

local function next_batch(bound)
  return call('ZRANGE', 'askq:approvals', bound, '+', 'BYLEX', 'LIMIT', 0, 1)[1]
end

local batch = scope == 'all' and next_batch('[' .. from) or from
while batch do
  if call('EXISTS', parked_in(batch, 'a')) == 0 then
    call('ZREM', 'askq:approvals', batch)
  elseif is_sealed(batch) then
    local start = batch == from and first_row or 1
    local marks = call('GETRANGE', batch .. ':marks', start - 1, scope == 'run' and start - 1 or -1)
    for place in marks:gmatch('()a') do
      local run = run_at(batch, start + place - 1)
      if #found == limit or bytes > MAX_BYTES then return {found, run.id} end
      local asking, undecided = unpack(call('HMGET', run.key, 'asking', 'undecided'))
      found[#found + 1] = {run.id, asking, undecided}
      bytes = bytes + #asking
    end
  end
  batch = scope == 'all' and next_batch('(' .. batch)
end
return {found, false}
