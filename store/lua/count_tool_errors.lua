-- The migration to format 2, in which a run keeps the number of its tool errors.
local batch, first, ROWS = ARGV[1], tonumber(ARGV[2]), 200
local total = is_sealed(batch) and read(batch, 'total').total or 0

for row = first, math.min(first + ROWS - 1, total) do
  local run, errors = run_at(batch, row), 0
  if call('HEXISTS', run.key, 'tool_errors') == 0 then
    for _, text in ipairs(call('LRANGE', run.log, 0, -1)) do
      if text:find('^{"kind":"tool"') and text:find('"failed":true', 1, true) then
        local step = cjson.decode(text)
        if step.failed and step.name ~= 'final_answer' then errors = errors + 1 end
      end
    end
    if errors > 0 then set_tool_errors(run, errors) end
  end
end
return first + ROWS <= total and first + ROWS or 0
