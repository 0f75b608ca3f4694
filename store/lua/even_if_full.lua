-- One command, as a script, since Redis lets only a script write when it is full.
local command = arguments()
return call(unpack(command))
