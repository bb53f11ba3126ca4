"""Judge one trained model against its training data."""
