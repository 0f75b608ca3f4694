-- What a call counts for in a Budget: by its bill, when it is lost, and while it has no price.

local function charge(run, field, amount)
  call('HINCRBY', run.key, field, amount)
  call('HINCRBY', run.batch, field, amount)
end

local function charge_model(run, field, amount)
  add_under(run.key, field, account_of(run), amount)
  add_under(run.batch, field, run.account, amount)
end

-- For money that no step of the run's log shows.
local function charge_unlogged(run, amount)
  spend(run, amount)
  call('HINCRBY', run.key, 'unlogged', amount)
end

local function charge_lost(run, amount)
  spend(run, amount)
  charge_model(run, 'lost', amount)
end

-- The counts of tokens only rise, so that a later batch can inherit them as it does dollars.
-- Returns what those that have had no price cost at the user's own, and counts them as priced.
local function price_tokens(key, batch, account)
  local cost = 0
  for _, side in ipairs({'in', 'out'}) do
    local priced, price = 'priced_' .. side, 'price_' .. side .. account
    local tokens = share_of(key, 'un' .. priced, account) - share_of(key, priced, account)
    if tokens > 0 then
      add_under(key, priced, account, tokens)
      if key ~= batch then add_under(batch, priced, account, tokens) end
      cost = cost + tokens * read(batch, price)[price]
    end
  end
  return math.floor(cost + 0.5)
end

-- If the user has given a price for its account by now.
local function price_run(run)
  local account, r = account_of(run), {}
  local price = call('HMGET', run.batch, 'price_in' .. account, 'price_out' .. account)
  local OPEN = {'unpriced', 'uncosted', 'measured', 'guessed', 'lost_in', 'lost_out'}
  if not price[1] then return end
  for _, field in ipairs(OPEN) do r[field] = share_of(run.key, field, account) end
  if r.unpriced + r.uncosted == 0 or r.measured < r.unpriced then return end
  local cost = price_tokens(run.key, run.batch, account)
  local lost = math.floor(r.lost_in * price[1] + r.lost_out * price[2])
  charge_unlogged(run, cost - lost - r.guessed)
  charge_lost(run, lost)
  for field, amount in pairs(r) do
    if amount ~= 0 then add_under(run.key, field, account, 0 - amount) end
  end
  add_under(run.batch, 'unpriced', account, 0 - r.unpriced)
  add_under(run.batch, 'uncosted', account, 0 - r.uncosted)
  call('HINCRBYFLOAT', 'askq:totals', 'cost_usd', (cost - lost) / 1e9)
end

local function keep_tokens(run, input, output, is_worst_case)
  charge_model(run, 'unpriced_in', input)
  charge_model(run, 'unpriced_out', output)
  if is_worst_case then
    add_under(run.key, 'lost_in', run.account, input)
    add_under(run.key, 'lost_out', run.account, output)
  end
end

-- For a reply whose cost is not known. Until there is a price, a cap counts its worst case.
local function charge_unpriced(run, worst_cost, input, output)
  charge_model(run, 'unpriced', 1)
  if worst_cost > 0 then
    charge_unlogged(run, worst_cost)
    add_under(run.key, 'guessed', run.account, worst_cost)
  end
  if not input then return end -- They can be read from its log: see store/unpriced.py.
  add_under(run.key, 'measured', run.account, 1)
  keep_tokens(run, input, output)
  price_run(run)
end

-- Frees what a call had reserved. If its reply is `lost`, that much counts as spent.
-- With no price it has reserved 0, and its worst case is kept as tokens.
local function unreserve(run, ticket, lost)
  local amount = release(run, ticket)
  if not amount then return end
  local tokens = call('HGET', run.key, 'tokens_of_' .. ticket)
  if tokens then call('HDEL', run.key, 'tokens_of_' .. ticket) end
  if not lost then return end
  if amount == 0 then charge_model(run, 'uncosted', 1) else charge_lost(run, amount) end
  if tokens then
    local input, output = tokens:match('(%d+) (%d+)')
    keep_tokens(run, input, output, true)
    price_run(run)
  elseif amount > 0 and read(run.batch, 'markup').markup == 0 then
    local before = call('HGET', run.batch, 'lost_unseen') or ''
    call('HSET', run.batch, 'lost_unseen', ('%s%d:%d '):format(before, run.row, amount))
  end
end

-- What to reserve for a call, by how the provider has billed the batch's others.
local function marked_up(batch, worst_cost)
  local b = read(batch, 'markup', 'fee')
  return math.ceil(worst_cost * math.max(b.markup, 1) + b.fee)
end

-- The calls that were lost before any reply had shown a bill are taken to have been billed alike.
-- Any odd bill's doubt is an upper bound, so the latest will do.
local function learn_bill(batch, markup, fee, doubt)
  if call('HDEL', batch, 'bill_is_old') == 1 then call('HDEL', batch, 'markup', 'fee', 'doubt') end
  local b = read(batch, 'markup', 'fee', 'doubt', 'lost_unseen')
  update(batch, b, 'markup', math.max(b.markup, markup), 'fee', math.max(b.fee, fee),
    'doubt', doubt > 1 and doubt or b.doubt)
  if b.lost_unseen == 0 then return end
  for row, amount in b.lost_unseen:gmatch('(%d+):(%d+)') do
    charge_lost(run_at(batch, tonumber(row)), marked_up(batch, amount) - amount)
  end
  call('HDEL', batch, 'lost_unseen')
end

-- For a call that cost more than even that, as when a server ignores the output limit.
local function raise_markup(run, cost, worst_cost)
  if worst_cost > 0 and cost > marked_up(run.batch, worst_cost) then
    call('HSET', run.batch, 'markup', (cost - read(run.batch, 'fee').fee) / worst_cost)
  end
end

-- A key has many batches, whose first calls could otherwise all go together on a guess.
local function tell_key_of_bill(batch, model)
  if not key_of(batch) then return end
  local b = read(batch, 'markup', 'fee', 'doubt')
  local bill = {markup = b.markup, fee = b.fee, doubt = b.doubt, at = now}
  call('HSET', key_of(batch), 'bill' .. model, cjson.encode(bill))
end

-- A key lasts for months, in which a provider may have begun to charge more.
local function bill_of_key(key, model)
  local RECENT_MS = 600000
  local bill = setmetatable(cjson.decode(call('HGET', key, 'bill' .. model) or '{}'), ZERO_IF_MISSING)
  bill.is_recent = now - bill.at < RECENT_MS
  return bill
end

local function set_saved(run, by_tier, by_cache)
  local r = read(run.key, 'saved_tier', 'saved_cache')
  for field, amount in pairs({saved_tier = by_tier, saved_cache = by_cache}) do
    if amount ~= r[field] then charge(run, field, amount - r[field]) end
  end
end

-- Changes what a batch holds back for lines of rows that its file no longer has.
local function hold_for_removed(batch, amount)
  amount = math.max(amount, 0 - read(batch, 'removed_reserved').removed_reserved)
  if amount == 0 then return end
  call('HINCRBY', batch, 'reserved', amount)
  call('HINCRBY', batch, 'removed_reserved', amount)
end
