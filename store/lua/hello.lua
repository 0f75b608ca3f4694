#!lua flags=no-writes,no-cluster
-- Returns the format of what is stored, if anything is, and those of these commands that are forbidden.
local forbidden = {}
for _, command in ipairs(ARGV) do
  local words = {command}
  repeat -- Some versions judge only a command that has the right number of arguments.
    words[#words + 1] = 'askq:format'
    local is_judged, verdict = pcall(redis.acl_check_cmd, unpack(words))
    if not verdict or tostring(verdict):find('Invalid command') then
      forbidden[#forbidden + 1] = command
    end
  until is_judged or forbidden[#forbidden] == command or #words == 6
end
return {redis.call('GET', 'askq:format'), forbidden}
