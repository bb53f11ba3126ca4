"""Run a target in other processes, and clean up after it."""
