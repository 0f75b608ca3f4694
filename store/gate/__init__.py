"""The fleet's gate before every model call. Start at fleet_gate.py."""
