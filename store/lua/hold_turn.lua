-- Holds a turn for so many seconds from now, unless it is another's. Returns 1 if it does.
local key, token, seconds = arguments()
if (call('GET', key) or token) ~= token then return 0 end
call('SET', key, token)
call('EXPIRE', key, seconds)
return 1
