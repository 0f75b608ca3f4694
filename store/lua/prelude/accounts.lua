-- Which model a run's money is for: see store/accounts.py. An account is '' or '@' and a name.

local function accounts_so_far(run)
  local stored = call('HGET', run.key, 'accounts')
  return stored and cjson.decode(stored) or {}
end

-- A script may set `run.account`, to count something under another.
local function account_of(run)
  if not run.account then
    local all = accounts_so_far(run)
    run.account = #all > 0 and all[#all][2] or ''
  end
  return run.account
end

-- For the run's calls from now on.
local function bill_to(run, account)
  if account == account_of(run) then return end
  local all = accounts_so_far(run)
  all[#all + 1], run.account = {call('LLEN', run.log), account}, account
  call('HSET', run.key, 'accounts', cjson.encode(all))
end

-- Those of which a run or a batch has a share.
local function accounts_in(key)
  local found, seen = {''}, {}
  for _, field in ipairs(call('HKEYS', key)) do
    local account = field:match('^[%l_]+(@.+)')
    if account and not seen[account] then found[#found + 1], seen[account] = account, true end
  end
  return found
end

local function share_of(key, field, account)
  if account ~= '' then return read(key, field .. account)[field .. account] end
  local sums = read(key, field, field .. '@')
  return sums[field] - sums[field .. '@']
end

-- For an amount that has been added to the field itself.
local function add_share(key, field, account, amount)
  if account == '' then return end
  call('HINCRBY', key, field .. '@', amount)
  call('HINCRBY', key, field .. account, amount)
end

local function add_under(key, field, account, amount)
  call('HINCRBY', key, field, amount)
  add_share(key, field, account, amount)
end
