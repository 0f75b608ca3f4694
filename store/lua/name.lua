-- Makes names stand for this batch, whatever they stood for before.
local batch = ARGV[1]
if not is_sealed(batch) then return end
for i = 2, #ARGV do
  call('SET', ARGV[i], batch)
  call('SADD', batch .. ':names', ARGV[i])
end
