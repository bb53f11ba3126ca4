"""A minimal kernel SVM, written to be read. Start with `smo`, then `estimator`.

Imports are relative, so that an edited copy under any name runs its own code.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .estimator import SVC

__all__ = ["SVC"]


def __getattr__(name: str) -> Any:
    """Import scikit-learn only for the estimator: the solver needs just NumPy."""
    if name != "SVC":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .estimator import SVC

    return SVC


def __dir__() -> list[str]:
    return __all__
