"""Is RBF worth it on this data? Nested cross-validation of six models."""
