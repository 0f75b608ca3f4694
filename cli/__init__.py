"""The commands, and the processes that they start. Start at main.py."""
