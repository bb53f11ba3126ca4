"""Hold an exported model to its source, end to end."""
