"""Work out how to drive a class that follows no standard interface."""
