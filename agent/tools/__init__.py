"""Functions as tools: signatures, calling, isolation, and the built-in ones. Start at tool.py."""
