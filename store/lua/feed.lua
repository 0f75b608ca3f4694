-- Fills a worker's free slots, a run at a time: for whichever holder has the fewest of them (see
-- prelude/shares.lua), from its batch with the fewest running. Returns how many were sent.
-- Of a batch that has `masks` (see prelude/queue.lua), the worker takes only their columns, and a
-- later one's only if an earlier has none queued.
local worker, slots, depth, message, served, masks = arguments()
local held = held_by(worker)
if not call('ZSCORE', 'askq:workers', worker) then return 0 end
local room = math.min(slots - call('ZCARD', held), depth - call('ZCOUNT', held, '-inf', '(inf'))
if room <= 0 then return 0 end

local searches = {}

-- In a `for`, it gives the lowest each time round, until every score is infinite.
local function lowest(among)
  local found = {score = math.huge}
  for _, each in ipairs(among) do
    if each.score < found.score then found = each end
  end
  return found.key and found
end

-- Enough to fill the room, even if those with masks have nothing to give.
local function ready_batches(holder)
  local ready, most = {}, room
  for _ in pairs(masks) do most = most + 1 end
  for _, name in ipairs(served) do
    local found = call('ZRANGE', holder .. ':ready:' .. name, 0, most - 1, 'WITHSCORES')
    if #found == 0 and holder ~= OPERATOR then call('SREM', 'askq:ready_keys:' .. name, holder) end
    for i = 1, #found, 2 do
      local key = found[i]
      ready[#ready + 1] = {key = key, score = tonumber(found[i + 1]), masks = masks[key] or {ALL_COLUMNS}}
    end
  end
  return ready
end

local function next_of_batch(batch)
  local run = batch.search and next_found(batch.search)
  while not run and batch.masks[1] do
    batch.search = begin_search(batch.key, table.remove(batch.masks, 1))
    searches[#searches + 1] = batch.search
    run = next_found(batch.search)
  end
  return run
end

local function next_of_holder(holder)
  holder.batches = holder.batches or ready_batches(holder.key)
  for batch in lowest, holder.batches do
    local run = next_of_batch(batch)
    batch.score = run and batch.score + 1 or math.huge
    if run then return run end
  end
end

-- Marks it as running, and puts its message on the worker's Celery queue. Returns whether it did.
-- A run that was cancelled and retried at once may still be with a worker, and stays there.
local function send(run)
  move(run, 'q', 'r')
  if call('HSETNX', run.key, 'worker', worker) == 0 then return false end
  call('ZADD', held, now + DELIVERY_MS, run.id)
  local names = {run = run.id, task = run.id .. '-' .. call('HINCRBY', run.key, 'attempts', 1)}
  call('LPUSH', 'askq:worker:' .. worker .. ':queue', (message:gsub('<(%l+)>', names)))
  return true
end

local holders, sent = holders_waiting(worker, served), 0
for holder in lowest, holders do
  local run = next_of_holder(holder)
  if not run then
    holder.score = math.huge
  elseif send(run) then
    if #holders > 1 then count_slot(holder, worker) end
    sent = sent + 1
    if sent == room then break end
  end
end
for _, search in ipairs(searches) do
  end_search(search)
  settle(search.batch)
end
return sent
