-- In each batch that is due, wakes the runs that have waited longest for a tool.
local RUNS = 10

local due = call('ZRANGE', 'askq:tool_tries', '-inf', now, 'BYSCORE', 'LIMIT', 0, 100)
for _, batch in ipairs(due) do
  call('ZREM', 'askq:tool_tries', batch)
  if read(batch, 'state').state == 'running' then
    wake_some(batch, 't', RUNS)
    try_tools_later(batch)
  end
end
