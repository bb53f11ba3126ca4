"""A failure that the user chose to record, which is accepted again as long as it is no worse."""

from collections.abc import Iterable, Iterator
from math import inf, isfinite
from typing import Self

from msgspec import Struct

from svm_verify.certifying.cost import Cost
from svm_verify.core.findings import Finding, worst_of_each_check
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.golden import SAME_FAILURE_SHARE, cost_allowances

# The checks that did not pass, each with what it measured, if that is a finite number.
Failing = dict[str, float | None]


def failing_of(findings: Iterable[Finding]) -> Failing:
    return {
        finding.check: _if_finite(finding.measured) for finding in worst_of_each_check(findings)
    }


def is_known(finding: Finding, failing: Failing) -> bool:
    """Whether this check failed when it was recorded, and measures no more than it did then."""
    if (before := failing.get(finding.check)) is None:
        return finding.check in failing
    return finding.measured is not None and finding.measured <= before * (1 + SAME_FAILURE_SHARE)


class CostRecord(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """How far a model was from the optimum, as `certify` measures it. None is not measured."""

    excess: float | None = None
    score_change: float | None = None
    labels_changed: int | None = None

    @classmethod
    def of(cls, cost: Cost) -> Self:
        return cls(_if_finite(cost.excess), _if_finite(cost.score_change), cost.labels_changed)

    def exceeded_by(self, cost: Cost, bar: Bar) -> Iterator[str]:
        """A sentence for each measure that has grown by more than a pass would forgive."""
        for name, allowance in cost_allowances(bar).items():
            before, after = getattr(self, name), getattr(cost, name)
            after = inf if after is None else after
            if before is not None and not after <= before + allowance:
                yield f"{name} was {before:.4g} and is {after:.4g}"


def _if_finite(value: float | None) -> float | None:
    return float(value) if value is not None and isfinite(value) else None
