"""Kernel values and kernel sums, computed in tiles on all cores."""
