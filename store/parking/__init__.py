"""Runs that wait on the outside world, with no slot, coroutine or lease.

A run is parked when it leaves its worker for one of the causes in `PARKED` (lua/prelude/runs.lua).
Its log says what it waits for, and whoever brings that calls `wake`, which is safe to repeat.
"""
