"""The whole stack on one machine: the home, its Redis, child processes, the local model."""
