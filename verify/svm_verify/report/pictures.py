"""A figure as a file."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from svm_verify.formats.files import write_atomically


def write_png(figure: Figure, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130, bbox_inches="tight")
    write_atomically(path, picture.getvalue())
