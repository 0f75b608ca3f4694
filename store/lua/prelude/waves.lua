-- A batch's waves, and its runs' lines in them: see store/waves.

local function tending_of(batch) return 'askq:tended:' .. batch:sub(6) end
local function waves_of(batch) return 'askq:waves:' .. batch:sub(6) end
local function lines_of(wave) return 'askq:' .. wave .. ':lines' end

local function have_tended(batch)
  if call('ZADD', 'askq:tended', 'NX', now, batch) == 0 then return end
  local agent, owner = unpack(call('HMGET', batch, 'agent', 'owner'))
  call('HSET', tending_of(batch), 'agent', agent, 'owner', owner)
end

local function have_tended_by(batch, owner)
  if call('ZSCORE', 'askq:tended', batch) then call('HSET', tending_of(batch), 'owner', owner) end
end

local function stop_tending(batch)
  call('ZREM', 'askq:tended', batch)
  call('DEL', tending_of(batch))
end

-- A line that another run has inherited is no longer this one's.
local function has_line(run)
  local wave, line = unpack(call('HMGET', run.key, 'wave', 'line'))
  return wave and call('HGET', lines_of(wave), line) == run.id
end

-- Runs wait for a wave in lanes: one for each column on its own model, and then for each other role.
local function lane_of(run)
  local width = width_of(run.batch)
  return read(run.key, 'role').role * width + (run.row - 1) % width
end

-- The name of a batch's field that each lane has for itself.
local function of_lane(field, lane) return lane == 0 and field or field .. ':' .. lane end

local RANKS_A_TURN, RANKS_A_LANE = 1e9, 1e13

-- The lowest and the highest rank of a lane's runs that are in no wave.
local function ranks_of(lane)
  local highest = lane * RANKS_A_LANE + RANKS_A_TURN / 2
  return lane == 0 and '-inf' or highest - RANKS_A_LANE, highest
end

-- Queues so many of them. The caller settles the batch.
local function wake_lane(batch, lane, most)
  local lowest, highest = ranks_of(lane)
  local rows = call('ZRANGE', parked_in(batch, 'w'), lowest, highest, 'BYSCORE', 'LIMIT', 0, most)
  for _, row in ipairs(rows) do wake(run_at(batch, tonumber(row)), 'w') end
end

-- Places a parked run: those that have come furthest are gathered first, and one in a wave never.
local function wait_for_wave(run)
  local turns = math.min(read(run.key, 'iterations').iterations, 1000)
  local rank = has_line(run) and 'inf'
    or lane_of(run) * RANKS_A_LANE - turns * RANKS_A_TURN + run.row
  call('ZADD', parked_in(run.batch, 'w'), 'XX', rank, run.row)
  if rank ~= 'inf' and read(run.batch, 'waiting_since').waiting_since == 0 then
    call('HSET', run.batch, 'waiting_since', now)
  end
end
