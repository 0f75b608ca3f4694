-- Sets of documents: see store/document_sets.py.
local actions = {}

-- Passages wait for `change`, and expire if that never comes. Returns 0 if they are to be sent.
function actions.stage(digest, content)
  local name, HOUR_S = content_named(digest), 3600
  if content then call('HSETNX', name, 'content', content) end
  if call('HEXISTS', name, 'batches') == 0 then call('EXPIRE', name, HOUR_S) end
  return call('EXISTS', name)
end

-- Returns 'done', 'no room', or 'again' if something is not as its caller found it.
function actions.change(set, label, owner, before, after, about, files, digests)
  local was, snapshot = call('HGET', set, 'snapshot') or '', snapshot_named(after)
  if was == after then return 'done' end
  if was ~= before or (call('HGET', 'askq:documents', label) or set) ~= set then return 'again' end
  local key, more = owner and key_named(owner), 0
  if call('HEXISTS', snapshot, 'own_holders') == 0 then
    for _, digest in ipairs(digests) do
      local size = call('HSTRLEN', content_named(digest), 'content')
      if size == 0 then return 'again' end
      more = more + (key and growth(key, digest, size) or 0)
    end
    -- Taking a file out is never refused.
    local grows = more > 0 or #files > call('HSTRLEN', snapshot_named(was), 'files')
    if key and grows and not has_room(key, more + #files) then
      for _, digest in ipairs(digests) do
        local content = content_named(digest)
        if call('HEXISTS', content, 'batches') == 0 then call('UNLINK', content) end
      end
      return 'no room'
    end
    call('HSET', snapshot, 'files', files)
    if key then call('HSET', snapshot, 'owner', key) end
    for _, digest in ipairs(digests) do take_share(snapshot, digest) end
  end
  hold_snapshot(after, key, 1)
  call('HSET', set, 'snapshot', after, 'about', about)
  call('HSET', 'askq:documents', label, set)
  if was ~= '' then hold_snapshot(was, key, -1) end
  return 'done'
end

function actions.delete(set, label)
  local snapshot = call('HGET', set, 'snapshot')
  if not snapshot then return end
  call('HDEL', 'askq:documents', label)
  call('UNLINK', set)
  hold_snapshot(snapshot, call('HGET', snapshot_named(snapshot), 'owner'), -1)
end

function actions.share(set, name, may, is_stored)
  if is_stored and call('EXISTS', set) == 0 then return end
  if may then call('HSET', set, 'shared:' .. name, 1) else call('HDEL', set, 'shared:' .. name) end
end

-- Keeps that version for as long as the batch. Returns false if it has gone.
function actions.pin(batch, id)
  if call('EXISTS', snapshot_named(id)) == 0 then return false end
  if call('SADD', batch .. ':snapshots', id) == 1 then hold_snapshot(id, key_of(batch), 1) end
  return 1
end

return perform(actions)
