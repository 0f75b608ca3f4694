"""The cheaper tiers. A wave is one provider batch, with a line for each of some parked runs.

A run that needs the model parks (lua/tiers.lua). One worker at a time tends its batch (tending.py):
it gathers such runs into a wave, appends each reply to its run's log, and wakes the run.
A provider takes one model in a wave, so columns share one only if their pilots' forms are equal.

Three rules keep a call from being paid for twice:
- A run that has a line in a wave is never claimed, whatever is done to its batch (claim.lua).
- Only the end of the wave, or proof that it was never sent, takes the line away.
- A wave's record is on disk before the provider is asked to start it.
"""
