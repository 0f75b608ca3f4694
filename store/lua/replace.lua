-- Closes an earlier batch, and hands its spend, waves, deadline and shares to the one that replaces it.
local batch, earlier = arguments()
local old = read(earlier, 'state', 'deadline', 'was_cancelled')
local new = read(batch, 'deadline', 'waves_sent')

-- `:spent` holds what each batch before this one spent itself. So a dollar counts once, by
-- however many ways it is inherited. It counts as `removed_` until a row here takes its run.
local function count_spend(name, amount)
  local field, more = name:match('^(.*) '), amount - read(batch .. ':spent', name)[name]
  if more <= 0 then return end
  call('HINCRBY', batch .. ':spent', name, more)
  call('HINCRBY', batch, field, more)
  call('HINCRBY', batch, 'removed_' .. field, more)
end

local SPENT = {'cost', 'lost', 'uncosted', 'unpriced_in', 'unpriced_out', 'priced_in', 'priced_out'}
local own = read(earlier, unpack(SPENT))
for _, account in ipairs(accounts_in(earlier)) do
  for _, field in ipairs(SPENT) do
    local share = field .. (account == '' and '@' or account)
    own[share] = read(earlier, share)[share]
  end
end
local spent = call('HGETALL', earlier .. ':spent')
for i = 1, #spent, 2 do
  local field = spent[i]:match('^(.*) ')
  own[field] = own[field] - spent[i + 1]
  count_spend(spent[i], tonumber(spent[i + 1]))
end
for field, amount in pairs(own) do
  local borrowed = read(earlier, 'borrowed_' .. field)['borrowed_' .. field]
  count_spend(field .. ' ' .. earlier, amount - borrowed)
end

local function copy(...)
  for _, field in ipairs({...}) do
    local value = call('HGET', earlier, field)
    if value then call('HSET', batch, field, value) end
  end
end

-- Its shares go to its first heir alone, on which the owner may since have ended them.
if call('HEXISTS', earlier, 'replaced_by') == 0 then
  for _, field in ipairs(call('HKEYS', earlier)) do
    local name = field:match('^shared:(.+)')
    if name then
      copy(field)
      call('ZADD', key_named(name) .. ':batches', 0, batch)
    end
  end
end

call('HSETNX', earlier, 'called_off', (old.state == 'cancelled' or old.was_cancelled == 1) and 1 or 0)
call('HSET', earlier, 'replaced_by', batch:sub(#'askq:' + 1))
if key_of(earlier) then call('HSET', earlier, 'has_heir', 1) end -- For good: see price.lua.
forget_web_replies(earlier)
if call('ZSCORE', 'askq:open', earlier) then
  if old.deadline == new.deadline then copy('deadline_at', 'deadline_from') end
  set_state(earlier, 'paused', 'user') -- No approval ends this pause.
  settle(earlier)
end

if new.waves_sent == 0 then copy('waves_sent', 'wave_calls', 'queue_limits', 'unwanted_waves') end
local waves = call('HGETALL', waves_of(earlier))
if #waves > 0 then
  call('HSET', waves_of(batch), unpack(waves))
  call('DEL', waves_of(earlier))
  -- Lines that no row here takes over will be billed too, so their reservations come along.
  local held = read(earlier, 'reserved').reserved
  hold_for_removed(earlier, -math.huge)
  hold_for_removed(batch, held)
  stop_tending(earlier)
  have_tended(batch)
end
