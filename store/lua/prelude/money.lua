-- What a batch has spent, saved and reserved, in billionths of a dollar.

local function charge(run, field, amount)
  call('HINCRBY', run.key, field, amount)
  call('HINCRBY', run.batch, field, amount)
end

-- For money that no step of the run's log shows.
local function charge_unlogged(run, amount)
  charge(run, 'cost', amount)
  call('HINCRBY', run.key, 'unlogged', amount)
end

-- The cap must count even a reply whose cost is not known.
local function charge_unpriced(run, worst_cost)
  charge(run, 'unpriced', 1)
  if worst_cost > 0 then charge_unlogged(run, worst_cost) end
end

-- Frees what a call had reserved. If its reply is `lost`, that much counts as spent.
-- Without a cap it has reserved 0, since it has no worst case, and is only counted.
local function unreserve(run, ticket, lost)
  local amount = tonumber(call('HGET', run.key, ticket))
  if not amount then return end
  call('HDEL', run.key, ticket)
  if amount == 0 then return lost and call('HINCRBY', run.batch, 'uncosted', 1) end
  call('HINCRBY', run.batch, 'reserved', 0 - amount)
  if lost then
    charge(run, 'cost', amount)
    charge(run, 'lost', amount)
  end
end

-- A dearer model answered, or the server ignores the output limit: reserve more from now on.
local function raise_markup(run, cost, worst_cost)
  if worst_cost > 0 and cost / worst_cost > math.max(read(run.batch, 'markup').markup, 1) then
    call('HSET', run.batch, 'markup', cost / worst_cost)
  end
end

local function pause_at_cap(batch, reserve) pause(batch, 'spend_cap', over_cap(batch, reserve)) end

local function set_saved(run, by_tier, by_cache)
  local r = read(run.key, 'saved_tier', 'saved_cache')
  for field, amount in pairs({saved_tier = by_tier, saved_cache = by_cache}) do
    if tonumber(amount) ~= r[field] then charge(run, field, amount - r[field]) end
  end
end

-- Changes what a batch holds back for lines of rows that its file no longer has.
local function hold_for_removed(batch, amount)
  amount = math.max(amount, 0 - read(batch, 'removed_reserved').removed_reserved)
  if amount == 0 then return end
  call('HINCRBY', batch, 'reserved', amount)
  call('HINCRBY', batch, 'removed_reserved', amount)
end
