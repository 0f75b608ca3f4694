-- Takes fives of a row, its mark, its score, and what the judge saw and said.
-- A run that is still with its worker gets the mark with its last step.
local batch = ARGV[1]
if not is_sealed(batch) then return end

for i = 2, #ARGV, 5 do
  local run = run_at(batch, tonumber(ARGV[i]))
  local mark = mark_of(run)
  if mark:find('[syn]') and mark ~= ARGV[i + 1] then move(run, mark, ARGV[i + 1]) end
  for offset, field in ipairs({'score', 'judged', 'judge_reason'}) do
    local value = ARGV[i + 1 + offset]
    if value == '' then call('HDEL', run.key, field) else call('HSET', run.key, field, value) end
  end
end
