-- Starts a batch that nobody sees yet. If it is never sealed, a sweeper deletes it.
local batch, DRAFT_MS = ARGV[1], 6 * 3600000
call('HSET', batch, 'state', 'draft', 'created_at', now, unpack(ARGV, 2))
call('ZADD', 'askq:expiry', now + DRAFT_MS, batch)
