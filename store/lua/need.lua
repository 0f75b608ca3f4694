-- Leaves a batch to the workers that know these features.
if call('EXISTS', ARGV[1]) == 0 then return end
for i = 2, #ARGV do need(ARGV[1], ARGV[i]) end
