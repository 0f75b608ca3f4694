"""Runs that wait on the outside world, with no slot, coroutine or lease.

A run is parked when it leaves its worker for one of the `WAITS` of core/reasons.py. Whoever brings
what it waits for calls `wake` (lua/prelude/waits.lua), which is safe to repeat.

One that is too dear for the cap waits for the batch's other rows instead. When only such runs are
left they are queued again, as by any pause or new setting. If nothing has been spent since they
were parked, the batch pauses.
"""
