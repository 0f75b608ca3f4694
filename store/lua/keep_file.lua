-- Writes a piece of a batch's file under VERSION:N, or under /NAME the VERSION:COUNT of a whole one.
local batch, field, value = unpack(ARGV)
local files, state = batch .. ':files', read(batch, 'state').state
if state == 0 or state == 'deleting' then return false end
local before = field:find('^/') and call('HGET', files, field)
call('HSET', files, field, value)
if before and before ~= value then
  local version, count = before:match('^(%x+):(%d+)$')
  for piece = 0, count - 1 do call('HDEL', files, version .. ':' .. piece) end
end
return 1
