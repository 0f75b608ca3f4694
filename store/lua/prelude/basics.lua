-- A script's arguments (see connection/scripts.py), the time, and reading and writing a hash.

local function arguments() return cmsgpack.unpack(ARGV[1]) end
local function perform(actions) return actions[ARGV[2]](cmsgpack.unpack(ARGV[3])) end

local call = redis.call
local clock, ours = call('TIME'), call('HMGET', 'askq:fleet', 'clock', 'ahead')
local wall, last = clock[1] * 1000 + math.floor(clock[2] / 1000), tonumber(ours[1]) or 0
-- If Redis's clock is set back, ours goes on ahead of it, or every stored time would lie in the
-- future. It falls back in line slowly (fleet.lua), and waits for Redis's while no worker beats.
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

-- HSET, for the fields that differ from what `read` found. Redis is slow to spell out a number.
local function update(key, found, ...)
  local fields, count = {...}, 0
  for i = 1, #fields, 2 do
    if found[fields[i]] ~= fields[i + 1] then
      fields[count + 1], fields[count + 2], count = fields[i], fields[i + 1], count + 2
    end
  end
  if count > 0 then call('HSET', key, unpack(fields, 1, count)) end
end

local function set_fields(key, fields)
  for name, value in pairs(fields) do call('HSET', key, name, value) end
end

local function key_named(name) return 'askq:key:' .. name end

local fixed_facts = {}

-- Most scripts ask these several times, and they never change.
local function facts_of(batch)
  if not fixed_facts[batch] then
    local name, needs = unpack(call('HMGET', batch, 'key', 'needs'))
    fixed_facts[batch] = {key = name and key_named(name), needs = needs and cjson.decode(needs)}
  end
  return fixed_facts[batch]
end

-- The hash of the key whose batch it is, or false for one of the operator's.
local function key_of(batch) return facts_of(batch).key end

-- For each column, the places of those that it needs. False for a plain batch.
local function needs_in(batch) return facts_of(batch).needs end

-- A plain batch counts as one column.
local function width_of(batch) return #(needs_in(batch) or {{}}) end

local function tell_workers() call('HINCRBY', 'askq:fleet', 'epoch', 1) end
