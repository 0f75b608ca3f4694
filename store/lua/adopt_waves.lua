-- Hands an earlier batch's waves and deadline to the batch that replaces it.
-- Returns 1 if rows of the earlier batch may have lines in a wave.
local batch, earlier = ARGV[1], ARGV[2]
local old = read(earlier, 'deadline', 'heir', 'waves_sent')
local new = read(batch, 'deadline')

local function copy(...)
  for _, field in ipairs({...}) do
    local value = call('HGET', earlier, field)
    if value then call('HSET', batch, field, value) end
  end
end

if old.deadline == new.deadline and call('ZSCORE', 'askq:open', earlier) then
  copy('deadline_at', 'deadline_from')
end
if old.waves_sent == 0 then return false end
if read(batch, 'waves_sent').waves_sent == 0 then copy('waves_sent', 'wave_calls', 'queue_tokens') end

local home = old.heir ~= 0 and is_abandoned(old.heir) and old.heir or earlier
local waves = call('HGETALL', waves_of(home))
if #waves > 0 and home ~= batch then
  call('HSET', waves_of(batch), unpack(waves))
  call('DEL', waves_of(home))
  -- Lines that no row here takes over will be billed too, so their reservations come along.
  local held = read(home, 'reserved').reserved
  hold_for_removed(home, -math.huge)
  hold_for_removed(batch, held)
  stop_tending(home)
  have_tended(batch)
  call('HSET', earlier, 'heir', batch)
end
return true
