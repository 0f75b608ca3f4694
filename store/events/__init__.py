"""What a webhook is told. An event is stored by the script that causes it (`announce` in
lua/prelude/events.lua), in the outbox of each hook that has asked, and stays until it is delivered.

The store knows a hook only by a digest of its address.
"""
