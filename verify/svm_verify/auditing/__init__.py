"""The battery, running it, shrinking a failure, and the overall verdict."""
