-- Prices the tokens that were spent before the batch had a price: see store/unpriced.py.
local batch = arguments()
if not is_sealed(batch) then return false end
local actions, ROWS = {}, 2000

local function unmeasured(run)
  local r = read(run.key, 'unpriced', 'measured', 'moved_to')
  return r.moved_to == 0 and r.unpriced - r.measured or 0
end

-- The rows that have replies whose tokens were not kept, each with how many.
function actions.unmeasured(first)
  local found = {}
  local next_row = for_runs(batch, first, ROWS, function(run)
    local count = unmeasured(run)
    if count > 0 then found[#found + 1] = {run.row, count} end
  end)
  return {next_row, found}
end

function actions.measure(row, count, tokens, is_worst_case)
  local run = run_at(batch, row)
  if unmeasured(run) ~= count then return end
  run.account = '' -- An earlier release had no others.
  call('HINCRBY', run.key, 'measured', count)
  keep_tokens(run, tokens[1], tokens[2], is_worst_case)
  -- If nothing else of its cost is known, what no step shows is the worst case of these replies.
  local r = read(run.key, 'cost', 'lost', 'unlogged')
  if r.cost == r.lost + r.unlogged then call('HSETNX', run.key, 'guessed', r.unlogged) end
end

function actions.paid(first)
  local found = {}
  local next_row = for_runs(batch, first, ROWS, function(run)
    if call('HEXISTS', run.key, 'tokens') == 1 then found[#found + 1] = run.row end
  end)
  return {next_row, found}
end

-- A key has paid for a run once, however many of its batches have it. So only one copy corrects that.
local function reprice(run, is_left_to_heir, change, ...)
  local before = read(run.key, 'cost', 'copied')
  change(run, ...)
  if before.copied == 1 or is_left_to_heir then
    call('HINCRBY', key_of(batch), 'cost', before.cost - read(run.key, 'cost').cost)
  end
end

-- Sets what one model's replies to a run cost, if `tokens` are those of all the run's replies.
function actions.correct(row, account, tokens, cost)
  local run = run_at(batch, row)
  if read(run.key, 'tokens').tokens ~= tokens then return end
  if share_of(run.key, 'unpriced', account) > 0 then return end
  run.account = account
  local so_far = share_of(run.key, 'cost', account) - share_of(run.key, 'lost', account)
  reprice(run, false, charge_unlogged, cost - so_far)
  set_saved(run, 0, 0)
end

-- For one token, by account. Calls that are still in flight are then priced as they land.
function actions.set(prices)
  for account, price in pairs(prices) do
    call('HSET', batch, 'price_in' .. account, price[1], 'price_out' .. account, price[2])
  end
end

-- What is left after the last row was spent on rows that the file no longer has. So an heir
-- prices all of this batch's tokens, and charges its key for them.
function actions.apply(account, first)
  local has_heir = read(batch, 'has_heir').has_heir == 1
  local next_row = for_runs(batch, first, ROWS, function(run)
    run.account = account
    if share_of(run.key, 'unpriced', account) + share_of(run.key, 'uncosted', account) > 0 then
      reprice(run, has_heir, price_run)
    end
  end)
  if next_row > 0 then return next_row end
  local cost = price_tokens(batch, batch, account)
  if has_heir then call('HINCRBY', batch, 'cost', cost) else add_to_budgets(batch, 'cost', cost) end
  add_share(batch, 'cost', account, cost)
  add_under(batch, 'removed_cost', account, cost)
  call('HDEL', batch, 'note:no price' .. account:gsub('^@', ' '))
  return 0
end

return perform(actions)
