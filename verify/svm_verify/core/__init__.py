"""The records that every floor shares: a task, its problems, a model, evidence and findings."""
