"""Flower, on the workers' broker, behind a password, and showing tasks as attempts at runs."""
