-- Before a turn at the batch tier. Returns why the run has left, or how it may call the model:
--   pilot     first of all, so that a refusal of the settings comes now and not tomorrow
--   ordinary  a sample, for which someone waits, or a call that was taken out of the waves
local run, token, version = run_named(ARGV[1]), ARGV[2], tonumber(ARGV[3])
local r = read(run.key, 'token', 'iterations', 'ordinary_turn')
if r.token ~= token then return 'provider_batch' end
if mark_of(run) ~= 'r' then return 'cancelled' end
local b = read(run.batch, 'version', 'form', 'form_version', 'pilot', 'h', 'w', 'waves_sent')
if b.version ~= version then return 'waiting' end

if b.form == 0 or b.form_version ~= version then
  if b.pilot == 0 or b.pilot == run.row or mark_of(run_at(run.batch, b.pilot)) ~= 'r' then
    call('HSET', run.batch, 'pilot', run.row)
    return 'pilot'
  end
end
if r.ordinary_turn == r.iterations + 1 or (b.h > 0 and b.w + b.waves_sent == 0) then
  return 'ordinary'
end
put_back(run, 'provider_batch')
wait_for_wave(run)
have_tended(run.batch)
return 'provider_batch'
