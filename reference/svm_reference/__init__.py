"""A minimal, transparent kernel SVM."""
