-- See store/migrations.py. A step of a migration returns the row to go on from, or 0.
local actions = {}

-- Keeps the place of the migrations. If a step has been `taken`, that is its number, batch and row.
-- Returns those of the next step, or 1 if there is none.
function actions.next_step(format, taken, next_row)
  local KEY = 'askq:migration'
  local function go_to(number, after)
    local batch = call('ZRANGE', 'askq:batches', after, '+', 'BYLEX', 'LIMIT', 0, 1)[1]
    if batch then return call('HSET', KEY, 'number', number, 'batch', batch, 'row', 1) end
    if number < format then return go_to(number + 1, '-') end
    return call('DEL', KEY)
  end

  local stored = tonumber(call('GET', 'askq:format')) or format
  local place = read(KEY, 'number', 'batch', 'row')
  if place.number == 0 and stored < format then
    go_to(stored + 1, '-')
  elseif taken[1] == place.number and taken[2] == place.batch and taken[3] == place.row then
    call('HSET', KEY, 'row', next_row) -- Otherwise someone else has taken that step too.
    if next_row == 0 then go_to(place.number, '(' .. place.batch) end
  end

  place = read(KEY, 'number', 'batch', 'row')
  -- The format rises before anything changes, so no older askq ever opens half a migration.
  local reached = place.number > 0 and place.number or format
  if reached > stored then call('SET', 'askq:format', reached) end
  if place.number == 0 then return 1 end
  return {place.number, place.batch, place.row}
end

-- In format 2, a run keeps the number of its tool errors.
function actions.count_tool_errors(batch, first)
  if not is_sealed(batch) then return 0 end
  return for_runs(batch, first, 200, function(run)
    if call('HEXISTS', run.key, 'tool_errors') == 1 then return end
    local errors = 0
    for _, text in ipairs(call('LRANGE', run.log, 0, -1)) do
      if text:find('^{"kind":"tool"') and text:find('"failed":true', 1, true) then
        local step = cjson.decode(text)
        if step.failed and step.name ~= 'final_answer' then errors = errors + 1 end
      end
    end
    if errors > 0 then set_tool_errors(run, errors) end
  end)
end

-- In format 3, a batch needs no features and has no lane, and a cap of nothing is not stored as 0.
-- Also returns the logs of those runs that have asked for an approval.
function actions.drop_lane(batch, first)
  local b, asked = read(batch, 'lane'), {}
  if b.lane ~= 0 then
    local place = call('ZSCORE', 'askq:lane:' .. b.lane, batch)
    if place then call('ZADD', ready_with(batch), place, batch) end
    call('ZREM', 'askq:lane:' .. b.lane, batch)
    call('HDEL', batch, 'lane', 'features')
    call('DEL', 'askq:features')
  end
  if cjson.decode(call('HGET', batch, 'settings') or '{}').max_cost == 0 then
    call('HSET', batch, 'cap', 1)
  end
  local next_row = for_runs(batch, first, 2000, function(run)
    if call('HEXISTS', run.key, 'first_asked') == 1 then asked[#asked + 1] = run.log end
  end)
  return {asked, next_row}
end

function actions.rewrite_step(log, index, before, after)
  if call('LINDEX', log, index) == before then call('LSET', log, index, after) end
end

return perform(actions)
