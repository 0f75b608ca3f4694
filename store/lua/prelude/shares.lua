-- A worker's slots, and how they are shared between holders: each key is one, and so is the operator.

local OPERATOR = 'askq'

local function held_by(worker) return 'askq:worker:' .. worker .. ':held' end

-- For each key, how many of those runs are its. For each holder, the `turn` that it last had.
local function shares_of(worker) return 'askq:worker:' .. worker .. ':shares' end

-- Those who may want a slot, each scored by how many it has and then by how lately it was given one.
local function holders_waiting(worker, served)
  local waiting = {}
  for _, name in ipairs(served) do
    for _, key in ipairs(call('SMEMBERS', 'askq:ready_keys:' .. name)) do waiting[key] = true end
  end
  if not next(waiting) then return {{key = OPERATOR, score = 0}} end

  local shares, flat = setmetatable({}, ZERO_IF_MISSING), call('HGETALL', shares_of(worker))
  shares[OPERATOR], waiting[OPERATOR] = call('ZCARD', held_by(worker)), true
  for i = 1, #flat, 2 do
    shares[flat[i]] = tonumber(flat[i + 1])
    if flat[i]:find('^askq:key:') then shares[OPERATOR] = shares[OPERATOR] - flat[i + 1] end
  end
  local holders = {}
  for key in pairs(waiting) do
    holders[#holders + 1] = {key = key, score = shares[key] + shares['turn ' .. key] / 1e12}
  end
  return holders
end

local function count_slot(holder, worker)
  local turn = call('HINCRBY', shares_of(worker), 'turns', 1)
  call('HSET', shares_of(worker), 'turn ' .. holder.key, turn)
  if holder.key ~= OPERATOR then call('HINCRBY', shares_of(worker), holder.key, 1) end
  holder.score = math.floor(holder.score) + 1 + turn / 1e12
end

local function free_slot(run, worker)
  if call('ZREM', held_by(worker), run.id) == 1 and key_of(run.batch) then
    call('HINCRBY', shares_of(worker), key_of(run.batch), -1)
  end
end
