"""Read estimators and mappings into `Evidence`. Nothing here judges it."""
