"""Run other people's code and translate its output, never judging it."""
