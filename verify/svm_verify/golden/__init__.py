"""Proved golden vectors, and regression baselines."""
