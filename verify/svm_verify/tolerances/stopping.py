"""The tolerances that users may ask for. No NumPy here: `--help` shows them."""

# LIBSVM's stopping tolerance, which most libraries inherit.
DEFAULT_TOL = 1e-3
# Margins are 1 wide; beyond a tenth of that, an untrained model starts to look optimal.
LOOSEST_TOL = 0.1
