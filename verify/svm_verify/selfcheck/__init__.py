"""The reference against oracles that share no code with it."""
