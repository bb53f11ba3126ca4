"""The certified optimum at real size."""
