-- What the worker that tends a batch can do: see store/waves/tending.py.
-- A wave outlives the deletion of its batch, and after an edit it may have lines of an earlier one.
local batch, token = arguments()
if call('HGET', tending_of(batch), 'token') ~= token then return 'fenced' end
local actions, parked = {}, parked_in(batch, 'w')
local PAGE, PAGE_BYTES, TRIES = 100, 2 ^ 21, 3

local function waiting_rows(lane, offset, count)
  local lowest, highest = ranks_of(lane)
  return call('ZRANGE', parked, lowest, highest, 'BYSCORE', 'LIMIT', offset, count)
end

local function next_line(run) return run.id .. '-' .. call('LLEN', run.log) end

local function with_log(run, line)
  return {line, call('HGET', run.batch .. ':rows', run.row), call('LRANGE', run.log, 0, -1), run.id}
end

local function run_of(wave, line)
  local id = call('HGET', lines_of(wave), line)
  local run = id and run_named(id)
  return run and is_sealed(run.batch) and run
end

-- Returns the line's run, if that still waited for it.
local function take_out(wave, line, is_lost)
  local run = run_of(wave, line)
  call('HDEL', lines_of(wave), line)
  if not run then return nil end
  unreserve(run, 'wave_reserve', is_lost)
  call('HDEL', run.key, 'wave', 'line')
  if mark_of(run) == 'w' then wait_for_wave(run) end
  return run
end

local function make_ordinary(run)
  call('HSET', run.key, 'ordinary_turn', read(run.key, 'iterations').iterations + 1)
  wake(run, 'w')
  settle(run.batch)
end

-- For a line with no reply. Its lane may be another model's by now, which a worker will see.
local function try_later(run)
  if not run or read(run.key, 'role').role == 0 then return end
  wake(run, 'w')
  settle(run.batch)
end

function actions.look(fields, roles)
  local queues, width = {}, width_of(batch)
  for lane = 0, roles * width - 1 do
    local is_proven = call('HGET', batch, of_lane('form_version', lane))
      == (call('HGET', batch, 'version') or '0')
    local form = is_proven and call('HGET', batch, of_lane('form', lane)) or ''
    local waiting = call('ZCOUNT', parked, ranks_of(lane))
    if lane < width or waiting > 0 then queues[#queues + 1] = {lane, waiting, form, lane % width} end
  end
  local agent = call('HGET', tending_of(batch), 'agent')
  return {now, agent, queues, call('HVALS', waves_of(batch)), call('HMGET', batch, unpack(fields))}
end

function actions.renew(ms)
  call('ZADD', 'askq:tended', now + ms, batch)
end

function actions.leave(ms)
  actions.renew(ms)
  call('HDEL', tending_of(batch), 'token')
end

function actions.note(fields)
  if is_sealed(batch) then set_fields(batch, fields) end
end

function actions.pause(reason, message)
  pause(batch, reason, message)
end

-- A model's Batch API has failed at a `stage`, and only its own waves wait. Its runs are sent away
-- from their lanes if that will not pass by itself, or if they have a fallback whose time has come.
function actions.hold_up(model, stage, reason, message, after_ms)
  local LEAST_AWAY_MS, LONGEST_REST_MS = 60000, 900000
  if read(batch, 'state').state ~= 'running' then return end
  local outages = note_outage(batch, model .. ':batch', reason, message)
  local outage = outages[model .. ':batch']
  local lasted_ms = now - outage.since
  outage.stage, outage.sends_away = stage, reason == 'quota' or lasted_ms >= (after_ms or math.huge)
  local rest_ms = math.max(lasted_ms, outage.sends_away and LEAST_AWAY_MS or WAVE_SETBACK_MS)
  if after_ms and not outage.sends_away then rest_ms = math.min(rest_ms, after_ms - lasted_ms) end
  outage.try_at = now + math.min(rest_ms, LONGEST_REST_MS)
  save_outages(batch, outages)
end

function actions.passed(model, stage)
  local outage = outages_of(batch)[model .. ':batch']
  if not outage or (outage.stage ~= stage and stage ~= 'answering') then return end
  end_outage(batch, model .. ':batch')
  settle(batch)
end

-- If so, and its runs are to leave, it wakes the first.
function actions.is_held_up(model, lane)
  local outage = outages_of(batch)[model .. ':batch']
  if not is_shut(batch, outage) then return false end
  if outage.sends_away then wake_lane(batch, lane, PAGE) end
  settle(batch)
  return true
end

function actions.pause_at_cap(worst_cost)
  local amount = marked_up(batch, worst_cost)
  local has_room, budget = fits(batch, amount)
  if not (has_room or is_worth_waiting(batch, budget, amount)) then
    pause(batch, over_cap(budget, amount))
  end
end

-- Runs under way see the new version, and start again at the standard tier.
function actions.hurry(why)
  if not is_sealed(batch) or read(batch, 'late').late == 1 then return end
  call('HSET', batch, 'late', 1, 'note:deadline', why, 'wave_message', '')
  call('HINCRBY', batch, 'version', 1)
end

function actions.wake(lane, most)
  local rows = waiting_rows(lane, 0, math.min(most, PAGE))
  for _, row in ipairs(rows) do make_ordinary(run_at(batch, tonumber(row))) end
  return #rows
end

-- After a lane's first wave, unless another pilot call has been made meanwhile.
function actions.change_form(lane, old, new)
  local field = of_lane('form', lane)
  if call('HGET', batch, field) == old then call('HSET', batch, field, new) end
end

function actions.save(wave, record)
  call('HSET', waves_of(batch), wave, record)
end

function actions.commit(wave, record, version, number)
  local b = read(batch, 'state', 'version')
  if b.state ~= 'running' or b.version ~= version then return false end
  actions.save(wave, record)
  call('HSET', batch, 'waves_sent', number)
  return true
end

function actions.forget(wave)
  call('HDEL', waves_of(batch), wave)
  if call('EXISTS', waves_of(batch)) == 0 then hold_for_removed(batch, -math.huge) end
end

function actions.waiting(lane, offset)
  local found, bytes = {}, 0
  for _, row in ipairs(is_sealed(batch) and waiting_rows(lane, offset, PAGE) or {}) do
    local run = run_at(batch, tonumber(row))
    local each = with_log(run, next_line(run))
    found[#found + 1], bytes = each, bytes + #each[2] + #table.concat(each[3])
    if bytes > PAGE_BYTES then break end
  end
  return found
end

function actions.add(wave, lines)
  local added, is_running = {}, read(batch, 'state').state == 'running'
  for _, each in ipairs(lines) do
    local line, worst_cost = unpack(each)
    local id = line:match('^[^-]+')
    local run, amount = run_named(id), marked_up(batch, worst_cost)
    local is_waiting = is_running and mark_of(run) == 'w'
      and not has_line(run) and next_line(run) == line
    if is_waiting and fits(batch, amount) then
      reserve(run, 'wave_reserve', amount)
      call('HSET', run.key, 'wave', wave, 'line', line)
      call('HSET', lines_of(wave), line, id)
      call('ZADD', parked, 'inf', run.row)
    end
    if call('HEXISTS', lines_of(wave), line) == 1 then added[#added + 1] = line end
  end
  return added
end

function actions.unrecorded(wave, lines)
  local found = {}
  for _, line in ipairs(lines) do
    local run = run_of(wave, line)
    if run then found[#found + 1] = with_log(run, line) end
  end
  return found
end

local function pay(run, reply)
  local cost = reply.cost
  if not cost then return charge_unpriced(run, reply.worst_cost, unpack(reply.tokens_to_price)) end
  spend(run, cost)
  call('HINCRBYFLOAT', 'askq:totals', 'cost_usd', cost / 1e9)
  if reply.bill then learn_bill(run.batch, unpack(reply.bill)) end
  raise_markup(run, cost, reply.worst_cost)
  if run.batch ~= batch and is_sealed(batch) then -- Its row has since been removed from the file.
    for _, field in ipairs(run.account == '' and {'cost'} or {'cost', 'cost@', 'cost' .. run.account}) do
      call('HINCRBY', batch, field, cost)
      call('HINCRBY', batch, 'removed_' .. field, cost)
      call('HINCRBY', batch .. ':spent', field .. ' ' .. run.batch, cost)
    end
  end
end

local function append(run, reply)
  call('RPUSH', run.log, reply.step)
  call('HSET', run.key, 'iterations', reply.iterations)
  call('HDEL', run.key, 'wave_tries')
  charge(run, 'tokens', reply.tokens)
  set_saved(run, unpack(reply.saved))
  call('HINCRBY', run.batch, 'wave_calls', 1)
  call('HINCRBYFLOAT', 'askq:totals', 'tokens', reply.tokens)
end

function actions.answer(wave, replies)
  for _, reply in ipairs(replies) do
    local run = take_out(wave, reply.line)
    if run then
      pay(run, reply)
      local is_next = tonumber(reply.line:match('%d+$')) == call('LLEN', run.log)
      if is_next and not mark_of(run):find('[syn]') then
        append(run, reply)
      else -- A person has answered it meanwhile, or had it started afresh.
        charge_model(run, 'lost', reply.cost or 0)
      end
      wake(run, 'w')
      settle(run.batch)
    end
  end
end

function actions.fail(wave, line, fate, is_billed, failure)
  local run = take_out(wave, line, is_billed)
  if not run or fate == 'again' then return try_later(run) end
  if fate == 'ordinary' or call('HINCRBY', run.key, 'wave_tries', 1) >= TRIES then
    if failure then
      call('HSET', run.key, 'failure', failure, 'failed_step', call('LLEN', run.log) + 1)
    end
    return make_ordinary(run)
  end
  try_later(run)
end

function actions.release(wave, is_billed)
  local lines = call('HRANDFIELD', lines_of(wave), PAGE)
  for _, line in ipairs(lines) do try_later(take_out(wave, line, is_billed)) end
  return #lines
end

return perform(actions)
