-- The files that are kept with a batch: see store/files.py.
local batch = arguments()
local actions = {}

-- Gives the batch a share in an attachment. Returns 0 if its content is still to be sent.
function actions.attach(digest, content)
  local key = 'askq:attachment:' .. digest
  if not content and call('EXISTS', key) == 0 then return 0 end
  if call('SADD', batch .. ':attachments', digest) == 1 then call('HINCRBY', key, 'batches', 1) end
  if content then call('HSETNX', key, 'content', content) end
  return 1
end

-- Writes a piece of a file under VERSION:N, or under /NAME the VERSION:COUNT of a whole one.
function actions.keep(field, value)
  local files, state = batch .. ':files', read(batch, 'state').state
  if state == 0 or state == 'deleting' then return false end
  local before = field:find('^/') and call('HGET', files, field)
  call('HSET', files, field, value)
  if before and before ~= value then
    local version, count = before:match('^(%x+):(%d+)$')
    for piece = 0, count - 1 do call('HDEL', files, version .. ':' .. piece) end
  end
  return 1
end

return perform(actions)
