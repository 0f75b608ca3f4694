-- Contents that are kept once, by their digest, for as long as a batch or a snapshot has a share in
-- them. Each counts once toward the room of every key that has it, whatever other keys have.

local function content_named(digest) return 'askq:attachment:' .. digest end

-- What a share would add to the room that a key uses.
local function growth(key, digest, size)
  return call('HEXISTS', content_named(digest), key) == 1 and 0 or size
end

local function has_room(key, size)
  local k = read(key, 'stored', 'room')
  return size == 0 or k.stored + size <= k.room
end

-- `by` is 1 or -1. Returns whether that was the first, or the last.
local function count_holder(hash, field, by)
  local count = call('HINCRBY', hash, field, by)
  if count <= 0 then call('HDEL', hash, field) end
  return count == 1 and by == 1 or count <= 0
end

local function add_to_stored(key, hash, field, by)
  call('HINCRBY', key, 'stored', 0 + by * call('HSTRLEN', hash, field))
end

local function count_for_key(key, content, by)
  if key and count_holder(content, key, by) then add_to_stored(key, content, 'content', by) end
end

local function take_share(holder, digest)
  local content = content_named(digest)
  if call('SADD', holder .. ':attachments', digest) == 0 then return end
  if call('HINCRBY', content, 'batches', 1) == 1 then call('PERSIST', content) end
  count_for_key(key_of(holder), content, 1)
end

-- Returns how many it has dropped.
local function drop_shares(holder, most)
  local digests = call('SPOP', holder .. ':attachments', most)
  for _, digest in ipairs(digests) do
    local content = content_named(digest)
    count_for_key(key_of(holder), content, -1)
    if call('HINCRBY', content, 'batches', -1) <= 0 then call('UNLINK', content) end
  end
  return #digests
end

local function snapshot_named(id) return 'askq:snapshot:' .. id end

-- For a set or a batch of `key`, which now has that version of a set (1) or no longer has it (-1).
-- It takes its owner's room only while she has it herself, since she cannot delete others' batches.
local function hold_snapshot(id, key, by)
  local snapshot = snapshot_named(id)
  local is_own = key and key == call('HGET', snapshot, 'owner')
  if is_own and count_holder(snapshot, 'own_holders', by) then
    add_to_stored(key, snapshot, 'files', by)
    for _, digest in ipairs(call('SMEMBERS', snapshot .. ':attachments')) do
      count_for_key(key, content_named(digest), by)
    end
  end
  if call('HINCRBY', snapshot, 'holders', by) > 0 then return end
  drop_shares(snapshot, call('SCARD', snapshot .. ':attachments'))
  call('UNLINK', snapshot)
end
