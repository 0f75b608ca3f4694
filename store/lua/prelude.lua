#!lua flags=allow-oom
-- This stands before every script. A script may be sent twice, so each is safe to repeat.
-- They run even when Redis is full: work that was accepted must be able to finish.

local call = redis.call
local clock, ours = call('TIME'), call('HMGET', 'askq:fleet', 'clock', 'ahead')
local wall, last = clock[1] * 1000 + math.floor(clock[2] / 1000), tonumber(ours[1]) or 0
-- If Redis's clock is set back, ours goes on ahead of it, or every stored time would lie in the
-- future. It falls back in line slowly (beat.lua), and waits for Redis's while no worker beats.
local now = math.max(wall, last, math.min(wall + math.floor(ours[2] or 0), last + 10000))

local ZERO_IF_MISSING = {__index = function() return 0 end}

local function read(key, ...)
  local names, found = {...}, {}
  for i, value in ipairs(call('HMGET', key, ...)) do
    if value then found[names[i]] = tonumber(value) or value end
  end
  return setmetatable(found, ZERO_IF_MISSING)
end

-- The causes for which a run is parked, each with its mark.
local PARKED = {tool_failing = 't', provider_batch = 'w', approval = 'a', duplicate = 'd'}
local UNFINISHED = 'qhrtwad'

local function run_at(batch, row)
  local id = 'run_' .. batch:sub(#'askq:batch_' + 1) .. '_' .. row
  return {id = id, key = 'askq:' .. id, log = 'askq:' .. id .. ':log', batch = batch, row = row}
end

local function run_named(id)
  local stem, row = id:match('^run_(%w+)_(%d+)$')
  return run_at('askq:batch_' .. stem, tonumber(row))
end

local function held_by(worker) return 'askq:worker:' .. worker .. ':held' end

local function mark_of(run)
  return call('GETRANGE', run.batch .. ':marks', run.row - 1, run.row - 1)
end

local function move(run, from, to)
  call('SETRANGE', run.batch .. ':marks', run.row - 1, to)
  call('HINCRBY', run.batch, from, -1)
  call('HINCRBY', run.batch, to, 1)
  -- Runs are started from the cursor on, so one that comes back goes before the unstarted.
  if to == 'q' and run.row < read(run.batch, 'cursor').cursor then
    call('HSET', run.batch, 'cursor', run.row)
  end
  call('PUBLISH', run.key, '')
end

-- Gives every row with one of the marks `from` the mark `to`. Returns how many there were.
local function move_all(batch, from, to)
  local moved = 0
  for mark in from:gmatch('.') do
    moved = moved + read(batch, mark)[mark]
    call('HDEL', batch, mark)
  end
  if moved > 0 then
    local marks = call('GET', batch .. ':marks'):gsub('[' .. from .. ']', to)
    call('SET', batch .. ':marks', marks)
    call('HINCRBY', batch, to, moved)
    call('HSET', batch, 'cursor', 1)
    call('PUBLISH', batch, '')
  end
  return moved
end

local EVENTS_KEPT_MS, MOST_EVENTS = 3 * 86400000, 50000
local IN_AN_EVENT = ' name agent state reason message total tokens cost unpriced metadata '

local function outbox_of(hook) return 'askq:outbox:' .. hook end

local function event_id(batch, number) return ('msg_%s_%06d'):format(batch:sub(12), number) end

local function hooks_of(batch)
  local owner, own = unpack(call('HMGET', batch, 'owner', 'hook'))
  local hooks = owner == '' and call('ZRANGE', 'askq:hooks', now, '+inf', 'BYSCORE') or {}
  hooks[#hooks + 1] = own or nil
  return hooks
end

-- Stores an event, with the batch as it stands, for each of these webhooks.
local function announce(batch, hooks, kind, due)
  local flat, fields = call('HGETALL', batch), {}
  for i = 1, #flat, 2 do
    if #flat[i] == 1 or IN_AN_EVENT:find(' ' .. flat[i] .. ' ', 1, true) then
      fields[flat[i]] = flat[i + 1]
    end
  end
  local id = event_id(batch, call('HINCRBY', batch, 'events', 1))
  local event = cjson.encode({type = kind, at = due, tries = 0, batch = batch, fields = fields})
  for _, hook in ipairs(hooks) do
    local outbox = outbox_of(hook)
    if call('ZCARD', outbox) < MOST_EVENTS then
      call('ZADD', outbox, due, id)
      call('HSET', outbox .. ':events', id, event)
    else
      call('HINCRBY', outbox .. ':events', 'lost', 1)
    end
    for _, key in ipairs({outbox, outbox .. ':events'}) do call('PEXPIRE', key, EVENTS_KEPT_MS) end
  end
  return id
end

local function announce_state(batch, state, reason)
  local hooks = hooks_of(batch)
  if #hooks == 0 then return end
  if reason == 'approval' then
    -- Only once, since each decision ends this pause for a moment. ask_approval.lua announces later
    -- calls, and an event that it has put off is now needless.
    if call('HSETNX', batch, 'told_left', 1) == 0 then return end
    local b = read(batch, 'asked_at', 'asked_event')
    for _, hook in ipairs(b.asked_at > now and hooks or {}) do
      call('ZREM', outbox_of(hook), b.asked_event)
      call('HDEL', outbox_of(hook) .. ':events', b.asked_event)
      call('HSET', batch, 'asked_at', now)
    end
  end
  announce(batch, hooks, 'batch.' .. state, now)
end

local function set_state(batch, state, reason, message)
  local before = call('HGET', batch, 'state')
  call('HSET', batch, 'state', state, 'reason', reason or '', 'message', message or '')
  if state == 'running' or state == 'paused' then
    call('ZADD', 'askq:open', 'NX', now, batch)
    call('ZREM', 'askq:expiry', batch)
    call('HDEL', batch, 'ended_at')
  else
    local keep_ms = read(batch, 'keep_ms').keep_ms
    if keep_ms > 0 then call('ZADD', 'askq:expiry', now + keep_ms, batch) end
    call('ZREM', 'askq:open', batch)
    call('HSET', batch, 'ended_at', now)
    call('HDEL', batch, 'told_left')
  end
  if state == 'running' then
    call('HSET', batch, 'started_at', now, 'ends_before', call('LLEN', batch .. ':ends'))
    call('HDEL', batch, 'warm', 'cold_at', 'cold_calls')
  elseif before ~= 'draft' and before ~= state then
    announce_state(batch, state, reason)
  end
  call('PUBLISH', batch, '')
end

-- Brings the batch's place in its lane, and its state, in line with its counts.
local function settle(batch)
  local b = read(batch, 'state', 'reason', 'lane', 'total', 'cursor',
    'q', 'r', 'h', 'c', 't', 'w', 'a')
  -- A pause for approval lasts only while nothing else is left.
  if b.state == 'paused' and b.reason == 'approval' and (b.q > 0 or b.a == 0) then
    set_state(batch, 'running')
    b.state = 'running'
  end
  if b.state == 'running' and b.q > 0 then
    if b.cursor > b.total then call('HSET', batch, 'cursor', 1) end -- Only `passed_over` rows are left.
    -- Among batches with as many running, the one that has waited longest is next.
    if call('ZADD', 'askq:lane:' .. b.lane, b.r + now % 1e10 / 1e10, batch) == 1 then
      call('PUBLISH', 'askq:work', '')
    end
    return
  end
  call('ZREM', 'askq:lane:' .. b.lane, batch)
  if b.q + b.r + b.t + b.w > 0 or (b.state ~= 'running' and b.state ~= 'paused') then return end
  if b.h + b.a == 0 then
    local was_cancelled = b.c > 0 and call('HEXISTS', batch, 'was_cancelled') == 1
    if not was_cancelled then call('HDEL', batch, 'was_cancelled') end
    set_state(batch, (was_cancelled or b.c == b.total) and 'cancelled' or 'finished')
  elseif b.state == 'running' and b.a > 0 then
    set_state(batch, 'paused', 'approval')
  elseif b.state == 'running' then
    set_state(batch, 'paused', 'user', 'The sample is done. The other rows have not been started.')
  end
end

-- Moves the batch to a lane that only workers with this feature read.
local function need(batch, feature)
  local b = read(batch, 'lane', 'features')
  local had = b.features == 0 and '' or b.features
  if (' ' .. had .. ' '):find(' ' .. feature .. ' ', 1, true) then return end
  local features = had == '' and feature or had .. ' ' .. feature
  local lane = features .. '/' .. (had == '' and b.lane or b.lane:sub(#had + 2))
  call('ZREM', 'askq:lane:' .. b.lane, batch)
  call('HSET', batch, 'features', features, 'lane', lane)
  call('SADD', 'askq:features', features)
  settle(batch)
end

local function set_tool_errors(run, count)
  call('HSET', run.key, 'tool_errors', count)
  local change = call(count > 0 and 'SADD' or 'SREM', run.batch .. ':tool_errors', run.row)
  if change == 1 then call('HINCRBY', run.batch, 'tool_errors', count > 0 and 1 or -1) end
end

local function set_needs_review(run, is_needed)
  local change = is_needed and call('HSETNX', run.key, 'needs_review', 1)
    or 0 - call('HDEL', run.key, 'needs_review')
  if change ~= 0 then call('HINCRBY', run.batch, 'needs_review', change) end
end

-- For a batch in which ended rows have been queued again. A paused one stays paused: a retry of
-- some rows must not start spending on all the others.
local function reopen(batch)
  local state = read(batch, 'state').state
  if state == 'cancelled' then call('HSET', batch, 'was_cancelled', 1) end
  if state == 'finished' or state == 'cancelled' then set_state(batch, 'running') end
end

local function parked_in(batch, mark) return batch .. ':parked:' .. mark end

-- Queues a run, if it is parked under this mark. The caller settles the batch.
local function wake(run, mark)
  call('ZREM', parked_in(run.batch, mark), run.row)
  if mark_of(run) == mark then move(run, mark, 'q') end
end

-- Those that have waited longest.
local function wake_some(batch, mark, count)
  local parked = parked_in(batch, mark)
  count = math.min(count, call('ZCARD', parked))
  if count > 200 and count == call('ZCARD', parked) then
    move_all(batch, mark, 'q')
    call('UNLINK', parked)
  elseif count > 0 then
    for _, row in ipairs(call('ZRANGE', parked, 0, count - 1)) do
      wake(run_at(batch, tonumber(row)), mark)
    end
  end
  settle(batch)
end

-- Duplicates are parked by their twin's row. Each that wakes (twin.lua) wakes some more.
local function wake_duplicates(twin)
  local parked = parked_in(twin.batch, 'd')
  for _, row in ipairs(call('ZRANGE', parked, twin.row, twin.row, 'BYSCORE', 'LIMIT', 0, 100)) do
    wake(run_at(twin.batch, tonumber(row)), 'd')
  end
end

local function try_tools_later(batch)
  local b = read(batch, 't', 'tool_try_ms')
  if b.t > 0 then call('ZADD', 'askq:tool_tries', 'NX', now + b.tool_try_ms, batch) end
end

local function pause(batch, reason, message)
  if read(batch, 'state').state == 'running' then
    set_state(batch, 'paused', reason, message)
    settle(batch)
  end
end

local function charge(run, field, amount)
  call('HINCRBY', run.key, field, amount)
  call('HINCRBY', run.batch, field, amount)
end

-- Frees what a call had reserved. If its reply is `lost`, that much counts as spent.
local function unreserve(run, ticket, lost)
  local amount = tonumber(call('HGET', run.key, ticket))
  if not amount then return end
  call('HDEL', run.key, ticket)
  call('HINCRBY', run.batch, 'reserved', 0 - amount)
  if lost then
    charge(run, 'cost', amount)
    charge(run, 'lost', amount)
  end
end

-- Takes the run from its worker, whose token then writes nothing.
local function unhold(run, worker)
  for _, field in ipairs(call('HKEYS', run.key)) do
    if field:find('^ticket') then unreserve(run, field, true) end
  end
  call('HDEL', run.key, 'token', 'worker')
  call('ZREM', held_by(worker), run.id)
end

-- A run that is put back for `later` goes after the batch's other rows, and not before them.
local function put_back(run, cause)
  local cursor = cause == 'later' and read(run.batch, 'cursor').cursor
  if cursor then cause = 'waiting' end
  local r = read(run.key, 'token', 'worker', 'iterations', 'seconds')
  local last = call('LINDEX', run.log, -1)
  local progressed = last and not last:find('^{"kind":"interruption"')
  if r.token ~= 0 and (progressed or cause == 'worker_lost' or cause == 'approval') then
    local step = '{"kind":"interruption","cause":"%s","worker":%s,"iteration":%d,"elapsed_s":%s}'
    call('RPUSH', run.log, step:format(cause, cjson.encode(r.worker), r.iterations, r.seconds))
  end
  unhold(run, r.worker)
  if mark_of(run) == 'r' then
    move(run, 'r', PARKED[cause] or 'q')
    if PARKED[cause] then
      need(run.batch, 'parking')
      call('ZADD', parked_in(run.batch, PARKED[cause]), now, run.row)
      try_tools_later(run.batch)
    end
    if cursor then call('HSET', run.batch, 'cursor', cursor, 'passed_over', 1) end
    settle(run.batch)
  end
end

local function pause_at_cap(batch, reserve, left)
  local said = 'The next call could cost $%.4f, and $%.4f of the cap is left.'
  pause(batch, 'spend_cap',
    said:format(math.ceil(reserve / 1e5) / 1e4, math.max(math.floor(left / 1e5), 0) / 1e4))
end

local function set_saved(run, by_tier, by_cache)
  local r = read(run.key, 'saved_tier', 'saved_cache')
  for field, amount in pairs({saved_tier = by_tier, saved_cache = by_cache}) do
    if tonumber(amount) ~= r[field] then charge(run, field, amount - r[field]) end
  end
end

local function tending_of(batch) return 'askq:tended:' .. batch:sub(6) end
local function waves_of(batch) return 'askq:waves:' .. batch:sub(6) end
local function lines_of(wave) return 'askq:' .. wave .. ':lines' end

local function have_tended(batch)
  if call('ZADD', 'askq:tended', 'NX', now, batch) == 0 then return end
  local agent, owner = unpack(call('HMGET', batch, 'agent', 'owner'))
  call('HSET', tending_of(batch), 'agent', agent, 'owner', owner)
end

local function stop_tending(batch)
  call('ZREM', 'askq:tended', batch)
  call('DEL', tending_of(batch))
end

-- The run for which this run's line in a wave is now meant, if it has one.
local function heir_of_line(run)
  local wave, line = unpack(call('HMGET', run.key, 'wave', 'line'))
  return wave and call('HGET', lines_of(wave), line)
end

-- Changes what a batch holds back for lines of rows that its file no longer has.
local function hold_for_removed(batch, amount)
  amount = math.max(amount, 0 - read(batch, 'removed_reserved').removed_reserved)
  if amount == 0 then return end
  call('HINCRBY', batch, 'reserved', amount)
  call('HINCRBY', batch, 'removed_reserved', amount)
end

local function has_line(run) return heir_of_line(run) == run.id end

-- Places a parked run: those that have come furthest are gathered first, and one in a wave never.
local function wait_for_wave(run)
  local rank = has_line(run) and 'inf' or run.row - 1e9 * read(run.key, 'iterations').iterations
  call('ZADD', parked_in(run.batch, 'w'), 'XX', rank, run.row)
  if rank ~= 'inf' and read(run.batch, 'waiting_since').waiting_since == 0 then
    call('HSET', run.batch, 'waiting_since', now)
  end
end

-- A command that made it to replace another died before it had given it a name.
local function is_abandoned(batch) return call('EXISTS', batch .. ':names') == 0 end

local function note_end(run, mark)
  wake_duplicates(run)
  call('RPUSH', run.batch .. ':ends', now .. ':' .. run.row)
  call('HINCRBY', 'askq:totals', 'runs:' .. mark, 1)
  call('PUBLISH', run.batch .. ':ends', '')
end

local function tell_workers() call('HINCRBY', 'askq:fleet', 'epoch', 1) end

local function is_sealed(batch)
  local state = read(batch, 'state').state
  return state ~= 0 and state ~= 'draft' and state ~= 'deleting'
end

local GATE_IDLE_MS, FAILURES_IN_AN_OUTAGE, LONG_WAIT_MS = 3600000, 4, 5000
local LEAST_SILENCE_MS = 1000

local function keep_gate(key, held_ms)
  call('PEXPIRE', key, GATE_IDLE_MS + held_ms)
  call('PEXPIRE', key .. ':flying', GATE_IDLE_MS + held_ms)
end

local function flight_of(run, token, ticket) return run.id .. ' ' .. token .. ' ' .. ticket end

-- 0 when the gate has just slowed down, and 1 when it is back at the rate that was refused.
local function recovery(gate)
  local ms, calls = now - gate.held_until, gate.calls - gate.calls_at_peak
  return math.max(ms / 10000, math.min(calls / 40, ms / 3000))
end

local function is_silence(gate, ms)
  return gate.usual_ms > 0 and ms > 2 * gate.usual_ms + LEAST_SILENCE_MS
end

-- How many calls the gate has let through in the last second.
local function calls_lately(gate)
  local age = math.floor(now / 1000) - gate.second
  local this = age == 0 and gate.this_second or 0
  local last = age == 0 and gate.last_second or age == 1 and gate.this_second or 0
  return this + last * (1 - now % 1000 / 1000), this, last
end

