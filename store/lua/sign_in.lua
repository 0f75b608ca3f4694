-- A script, so that it works when Redis is full: whoever comes to make room must get in.
call('SET', ARGV[1], 1, 'EX', ARGV[2])
