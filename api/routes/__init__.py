"""The routes. Each parses a request, calls one action, and renders what it returns."""
