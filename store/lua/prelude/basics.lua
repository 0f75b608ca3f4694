-- The time, and reading a hash.

local call = redis.call
local clock, ours = call('TIME'), call('HMGET', 'askq:fleet', 'clock', 'ahead')
local wall, last = clock[1] * 1000 + math.floor(clock[2] / 1000), tonumber(ours[1]) or 0
-- If Redis's clock is set back, ours goes on ahead of it, or every stored time would lie in the
-- future. It falls back in line slowly (beat.lua), and waits for Redis's while no worker beats.
local now = math.max(wall, last, math.min(wall + math.floor(ours[2] or 0), last + 10000))

local ZERO_IF_MISSING = {__index = function() return 0 end}

local function read(key, ...)
  local names, values, found = {...}, call('HMGET', key, ...), {}
  for i = 1, #names do
    local value = values[i]
    if value then found[names[i]] = tonumber(value) or value end
  end
  return setmetatable(found, ZERO_IF_MISSING)
end

local function tell_workers() call('HINCRBY', 'askq:fleet', 'epoch', 1) end
