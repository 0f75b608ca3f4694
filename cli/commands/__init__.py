"""The work of each command: call an action, and render what it returns."""
