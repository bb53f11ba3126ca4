"""The article's claims and SMO traces, recomputed."""
