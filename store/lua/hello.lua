-- Returns the format of what is stored, which is ours if nothing is.
call('SET', 'askq:format', ARGV[1], 'NX')
return call('GET', 'askq:format')
