-- Telling a tool that is down from a call that is wrong, and waking the runs that wait for it.
local actions = {}

-- Returns 'hold' until there is reason to blame the call's input, and then 'pass', for the model to
-- see the error. A failure that lasts pauses the batch. If it goes on after a resume, and only a
-- row or two are left, 'down' fails the run, so that the batch ends. See agent/tools/faults.py.
function actions.failed(run_id, token, fault)
  local run, name, message = run_named(run_id), fault.tool, fault.message
  local signature, looks_like, enough_tries = fault.signature, fault.looks_like, fault.tries
  local RUNS_IN_AN_OUTAGE, LONGEST_BAD_STRETCH, UNREPEATABLE_RUNS = 3, 100, 10
  local MOST_MS = 900000
  if call('HGET', run.key, 'token') ~= token then return 'hold' end

  local function of_tool(field) return 'tool:' .. name .. ':' .. field end
  local function get(field) return tonumber(call('HGET', run.batch, of_tool(field))) or 0 end

  local b = read(run.batch, 'q', 'r', 't', 'w', 'started_at', 'tool_paused_at')
  local function pause_batch(said)
    call('HSET', run.batch, 'tool_paused_at', now)
    pause(run.batch, 'tool_failing', said:format(name, (message:gsub('%.?%s*$', '.', 1))))
  end

  -- The model must see it. But one that corrects nothing would answer a whole file without the tool.
  if looks_like == 'correctable' then
    local is_new = call('HSETNX', run.key, of_tool('shown'), 1)
    local ended = call('HINCRBY', run.batch, of_tool('shown'), is_new) - b.r - b.w
    if ended >= LONGEST_BAD_STRETCH and call('HSETNX', run.batch, of_tool('doubted'), 1) == 1 then
      pause_batch('%s has given only errors in ' .. ended .. ' runs: %s If that is right, resume.')
    end
    return 'pass'
  end

  -- `failing` counts the runs that have failed since the tool last worked.
  call('HSETNX', run.batch, of_tool('since'), now)
  local since, ok_at, own = get('since'), get('ok_at'), 'fault:' .. fault.call
  local so_far = call('HGET', run.key, own)
  local first_at, tries, counted_in = unpack(so_far and cjson.decode(so_far) or {now, 0, 0})
  if counted_in ~= since then call('HINCRBY', run.batch, of_tool('failing'), 1) end
  call('HSET', run.key, own, cjson.encode({first_at, tries + 1, since}))

  local failing, left = get('failing'), b.q + b.r + b.t
  local is_tried, is_known = tries + 1 >= enough_tries, get('own:' .. signature) == 1
  local runs = failing > 1 and failing .. ' runs in a row' or 'the last run'
  local in_a_row = '%s has failed in ' .. runs .. ': %s If such errors belong to their rows, have'
    .. ' the tool raise ToolError, or return the error as text.'
  local function pass(verdict)
    call('HDEL', run.key, own)
    return verdict or 'pass'
  end

  if enough_tries == 0 then -- It may have had its effect, so nothing but a pause can spare the others.
    local limit = ({outage = RUNS_IN_AN_OUTAGE, either = UNREPEATABLE_RUNS})[looks_like]
    if limit and failing >= limit then
      pause_batch(in_a_row)
      call('HDEL', run.batch, of_tool('failing'))
    end
    return pass()
  end
  if is_tried and ok_at > first_at then -- The tool works for others, and again not for this call.
    call('HSET', run.batch, of_tool('own:' .. signature), 1)
    return pass()
  end
  if is_known and looks_like ~= 'outage' and failing <= LONGEST_BAD_STRETCH then return pass() end
  -- Too few runs are left to tell by, so the error's looks decide, and whether the tool ever worked.
  -- A call that is slow to fail is not made again only to be shown.
  local is_few = left < RUNS_IN_AN_OUTAGE
  local is_blamed = is_few and (ok_at == 0 or looks_like == 'input')
  if is_blamed and (is_tried or enough_tries < RUNS_IN_AN_OUTAGE) then return pass() end
  -- A person has seen the error and resumed, and a file of such rows must come to an end.
  local is_resumed = first_at <= b.tool_paused_at and b.tool_paused_at <= b.started_at
  if is_resumed and (is_known or looks_like == 'input') then return pass() end

  local lasted_ms = now - math.max(since, b.started_at)
  if not is_blamed and failing >= math.min(RUNS_IN_AN_OUTAGE, left + b.w) then
    if is_few and is_resumed and lasted_ms >= UNTRIED_TOOL_MS then
      call('HDEL', run.batch, 'tool_message')
      return pass(looks_like == 'outage' and 'down')
    end
    -- A tool that has worked for an hour is worth a longer wait than one that never has.
    local worked_ms = is_few and 0 or math.min(ok_at - get('first_ok_at'), MOST_MS)
    local patience_ms = ok_at > 0 and math.max(worked_ms, TOOL_OUTAGE_MS) or UNTRIED_TOOL_MS
    call('HSET', run.batch, 'tool_message', 'Waiting for a tool. ' .. message)
    if lasted_ms >= patience_ms then pause_batch(in_a_row) end
  end
  call('HSET', run.batch, 'tool_try_ms', math.min(lasted_ms / 4, 5000))
  return 'hold'
end

-- If the call began after the tool's failures did, they are over.
function actions.worked(run_id, token, name, took_ms)
  local run, tool, began = run_named(run_id), 'tool:' .. name, now - took_ms
  if call('HGET', run.key, 'token') ~= token then return end
  local b = read(run.batch, tool .. ':ok_at', tool .. ':since')
  local ok_at, since = b[tool .. ':ok_at'], b[tool .. ':since']

  if ok_at == 0 then call('HSET', run.batch, tool .. ':first_ok_at', began) end
  if began > ok_at then call('HSET', run.batch, tool .. ':ok_at', began) end
  call('HDEL', run.batch, tool .. ':shown', tool .. ':doubted')
  if since > 0 and began > since then
    call('HDEL', run.batch, tool .. ':since', tool .. ':failing', 'tool_message')
    wake_all(run.batch, 't')
    settle(run.batch)
  end
end

-- In each batch that is due, wakes the ten runs that have waited longest for a tool.
function actions.try_again()
  local due = call('ZRANGE', 'askq:tool_tries', '-inf', now, 'BYSCORE', 'LIMIT', 0, 100)
  for _, batch in ipairs(due) do
    call('ZREM', 'askq:tool_tries', batch)
    if read(batch, 'state').state == 'running' then
      for _, row in ipairs(call('ZRANGE', parked_in(batch, 't'), 0, 9)) do
        wake(run_at(batch, tonumber(row)), 't')
      end
      settle(batch)
      try_tools_later(batch)
    end
  end
end

return perform(actions)
