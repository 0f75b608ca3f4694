-- Has a batch's waves and deadline looked after. Returns 1 if it is too late for its tier.
local batch = ARGV[1]
if not is_sealed(batch) then return false end
local b = read(batch, 'tier', 'deadline_at', 'late')
if b.tier == 'batch' or b.deadline_at > 0 then have_tended(batch) end
return b.late == 1 or (b.deadline_at > 0 and b.deadline_at * 1000 <= now)
