"""Parse, call, render. Nothing heavy is imported until a command runs."""
