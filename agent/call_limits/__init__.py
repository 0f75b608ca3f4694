"""The limits of one model call: its time, and its output under a cap."""
