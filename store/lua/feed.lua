-- Fills a worker's free slots, a run at a time from whichever batch has the fewest running:
-- each is marked as running and sent to the worker's Celery queue. Returns how many were sent.
local worker, slots, depth, message, served, passed_over = arguments()
local held = held_by(worker)
if not call('ZSCORE', 'askq:workers', worker) then return 0 end
local room = math.min(slots - call('ZCARD', held), depth - call('ZCOUNT', held, '-inf', '(inf'))
if room <= 0 then return 0 end

local skip, batches = {}, {}
for _, batch in ipairs(passed_over) do skip[batch] = true end
for _, name in ipairs(served) do
  local found = call('ZRANGE', 'askq:ready:' .. name, 0, room + #passed_over - 1, 'WITHSCORES')
  for i = 1, #found, 2 do
    if not skip[found[i]] then
      batches[#batches + 1] = {key = found[i], score = tonumber(found[i + 1])}
    end
  end
end

local function next_queued(batch)
  batch.cursor = batch.cursor or read(batch.key, 'cursor').cursor
  local window = 16
  while true do
    local marks = call('GETRANGE', batch.key .. ':marks', batch.cursor - 1, batch.cursor + window)
    local place = marks:find('q', 1, true)
    batch.cursor = batch.cursor + (place or #marks)
    if place then return run_at(batch.key, batch.cursor - 1) end
    if marks == '' then return nil end
    window = window * 4
  end
end

local sent = 0
while sent < room do
  local batch = {score = math.huge}
  for _, each in ipairs(batches) do
    if each.score < batch.score then batch = each end
  end
  if not batch.key then break end
  local run = next_queued(batch)
  batch.score = run and batch.score + 1 or math.huge
  if run then move(run, 'q', 'r') end
  -- A run that was cancelled and retried at once may still be with a worker, and stays there.
  if run and call('HEXISTS', run.key, 'worker') == 0 then
    call('HSET', run.key, 'worker', worker)
    call('ZADD', held, now + DELIVERY_MS, run.id)
    local names = {run = run.id, task = run.id .. '-' .. call('HINCRBY', run.key, 'attempts', 1)}
    call('LPUSH', 'askq:worker:' .. worker .. ':queue', (message:gsub('<(%l+)>', names)))
    sent = sent + 1
  end
end
for _, batch in ipairs(batches) do
  if batch.cursor then
    call('HSET', batch.key, 'cursor', batch.cursor)
    settle(batch.key)
  end
end
return sent
