"""The worker process. Start at worker.py; a run's time there is in attempts.py."""
