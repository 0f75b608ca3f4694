-- See store/scores.py.
local batch = arguments()
if not is_sealed(batch) then return end
local actions = {}

-- Replaces rows with ones that differ only in their expected answer.
function actions.expect(rows) set_fields(batch .. ':rows', rows) end

-- A run that is still with its worker gets the mark with its last step.
function actions.set(scores)
  for _, scored in ipairs(scores) do
    local run = run_at(batch, scored.row)
    local mark = mark_of(run)
    if mark:find('[syn]') and mark ~= scored.mark then move(run, mark, scored.mark) end
    call('HDEL', run.key, 'score', 'judged', 'judge_reason')
    set_fields(run.key, scored.fields)
  end
end

return perform(actions)
