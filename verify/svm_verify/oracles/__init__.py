"""Independent sources of the right answer."""
