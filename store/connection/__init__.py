"""The connection to Redis: commands, notifications, and its health."""
