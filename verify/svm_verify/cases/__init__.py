"""The battery: problems built so that a mistake must show."""
