-- Queues succeeded runs for the judge. Takes pairs of a row and the step that says so.
local batch, moved = ARGV[1], 0
if not is_sealed(batch) then return 0 end

for i = 2, #ARGV, 2 do
  local run = run_at(batch, tonumber(ARGV[i]))
  local mark = mark_of(run)
  if mark:find('[syn]') then
    call('RPUSH', run.log, ARGV[i + 1])
    move(run, mark, 'q')
    moved = moved + 1
  end
end
if moved > 0 then reopen(batch) end
settle(batch)
return moved
