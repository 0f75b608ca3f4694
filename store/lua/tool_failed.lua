-- A call of a tool has failed. Returns 'hold' until there is reason to blame the call's input, and
-- then 'pass', for the model to see the error. A failure that lasts pauses the batch.
local run, name, which_call, message = run_named(ARGV[1]), ARGV[3], ARGV[4], ARGV[5]
local signature, looks_like, enough_tries = ARGV[6], ARGV[7], tonumber(ARGV[8])
local RUNS_IN_AN_OUTAGE, LONGEST_BAD_STRETCH, UNREPEATABLE_RUNS = 3, 100, 10
local UNTRIED_MS, LEAST_MS, MOST_MS = 10000, 30000, 900000
if call('HGET', run.key, 'token') ~= ARGV[2] then return 'hold' end

local function of_tool(field) return 'tool:' .. name .. ':' .. field end
local function get(field) return tonumber(call('HGET', run.batch, of_tool(field))) or 0 end

-- `failing` counts the runs that have failed since the tool last worked.
call('HSETNX', run.batch, of_tool('since'), now)
local since, ok_at, own = get('since'), get('ok_at'), 'fault:' .. which_call
local so_far = call('HGET', run.key, own)
local first_at, tries, counted_in = unpack(so_far and cjson.decode(so_far) or {now, 0, 0})
if counted_in ~= since then call('HINCRBY', run.batch, of_tool('failing'), 1) end
call('HSET', run.key, own, cjson.encode({first_at, tries + 1, since}))

local b, failing = read(run.batch, 'q', 'r', 't', 'started_at', 'tool_paused_at'), get('failing')
local is_tried, is_known = tries + 1 >= enough_tries, get('own:' .. signature) == 1
local function pass()
  call('HDEL', run.key, own)
  return 'pass'
end
local function pause_batch()
  local said = '%s has failed in %d runs in a row: %s If such errors belong to their rows, have the'
    .. ' tool raise ToolError, or return the error as text.'
  call('HSET', run.batch, 'tool_paused_at', now)
  pause(run.batch, 'tool_failing', said:format(name, failing, (message:gsub('%.?%s*$', '.', 1))))
end

if enough_tries == 0 then -- It may have had its effect, so nothing but a pause can spare the others.
  local limit = ({outage = RUNS_IN_AN_OUTAGE, either = UNREPEATABLE_RUNS})[looks_like]
  if limit and failing >= limit then
    pause_batch()
    call('HDEL', run.batch, of_tool('failing'))
  end
  return pass()
end
if is_tried and ok_at > first_at then -- The tool works for others, and again not for this call.
  call('HSET', run.batch, of_tool('own:' .. signature), 1)
  return pass()
end
if is_known and looks_like ~= 'outage' and failing <= LONGEST_BAD_STRETCH then return pass() end
-- Too few runs are left to tell by. A call that is slow to fail is then not even made again.
local is_few = math.max(failing, b.q + b.r + b.t) < RUNS_IN_AN_OUTAGE
if is_few and (is_tried or enough_tries < RUNS_IN_AN_OUTAGE) then return pass() end
-- A person has seen the error and resumed, and a file of such rows must come to an end.
local is_resumed = first_at <= b.tool_paused_at and b.tool_paused_at <= b.started_at
if is_resumed and (is_known or looks_like == 'input') then return pass() end

local lasted_ms = now - math.max(since, b.started_at)
if failing >= RUNS_IN_AN_OUTAGE then
  -- A tool that has worked for an hour is worth a longer wait than one that never has.
  local worked_ms = math.min(math.max(ok_at - get('first_ok_at'), LEAST_MS), MOST_MS)
  call('HSET', run.batch, 'tool_message', 'Waiting for a tool. ' .. message)
  if lasted_ms >= (ok_at > 0 and worked_ms or UNTRIED_MS) then pause_batch() end
end
call('HSET', run.batch, 'tool_try_ms', math.min(lasted_ms / 4, 5000))
return 'hold'
