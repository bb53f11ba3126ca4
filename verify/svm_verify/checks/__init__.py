"""Judge each kind of evidence, and name the mistake behind a failure."""
