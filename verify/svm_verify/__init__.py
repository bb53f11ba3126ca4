"""An SVM has a right answer: compute it, prove it, and hold any implementation against it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svm_verify.auditing.run import audit
    from svm_verify.certifying.api import certify
    from svm_verify.certifying.exports.api import certify_export
    from svm_verify.core.errors import InputError
    from svm_verify.golden.estimator_baseline import check_golden
    from svm_verify.optimum.api import solve
    from svm_verify.optimum.estimator import (
        ExactLinearSVC,
        ExactLinearSVR,
        ExactNuSVC,
        ExactNuSVR,
        ExactOneClassSVM,
        ExactSVC,
        ExactSVR,
    )

__all__ = [
    "ExactLinearSVC",
    "ExactLinearSVR",
    "ExactNuSVC",
    "ExactNuSVR",
    "ExactOneClassSVM",
    "ExactSVC",
    "ExactSVR",
    "InputError",
    "audit",
    "certify",
    "certify_export",
    "check_golden",
    "solve",
]

# Imported on first use, so that the command line starts without NumPy.
_HOMES = {
    **{name: "optimum.estimator" for name in __all__ if name.startswith("Exact")},
    "InputError": "core.errors",
    "audit": "auditing.run",
    "certify": "certifying.api",
    "certify_export": "certifying.exports.api",
    "check_golden": "golden.estimator_baseline",
    "solve": "optimum.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
