-- Gives a batch a share in an attachment. Returns 0 if its content is still to be sent.
local batch, digest, content = unpack(ARGV)
local key = 'askq:attachment:' .. digest
if not content and call('EXISTS', key) == 0 then return 0 end
if call('SADD', batch .. ':attachments', digest) == 1 then call('HINCRBY', key, 'batches', 1) end
if content then call('HSETNX', key, 'content', content) end
return 1
