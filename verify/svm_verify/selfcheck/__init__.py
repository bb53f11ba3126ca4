"""The reference and the exact estimators, against oracles that share no code with them."""
