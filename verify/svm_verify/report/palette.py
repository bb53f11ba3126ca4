"""The colours and markers that all figures share."""

import numpy as np
from matplotlib import colormaps

COLOURS = colormaps["tab10"](np.arange(10))
MARKERS = "os^DvP*Xph"
INK, WRONG, GOOD = "#1c2330", "#c62828", "#2e7d32"
