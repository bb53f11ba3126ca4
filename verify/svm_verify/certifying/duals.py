"""The five types of SVM as one box QP.

    type          rows          y                box of β               Σβ
    C-SVC         each pair's   ±1               0 to ±C·w              0
    nu-SVC        the same, with C = Σ|β| / (ν·Σw) for each pair
    epsilon-SVR   all, twice    t − ε,  t + ε    0 to C·w,  −C·w to 0   0
    nu-SVR        the same, with the ε that suits it, and Σ|β| = ν·C·Σw
    one-class     all           0                0 to w                 ν·Σw

w is a row's weight and t its target.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from svm_verify.certifying.inference import Tube, fitting_tube, least_C
from svm_verify.certifying.other_data import OtherData, Undecidable
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.checks.matching import Points, share_out
from svm_verify.core.arrays import Floats, Indices, Rows, stacked
from svm_verify.core.certificate import Certificate, measure
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.problem import NO_ROWS, Fit, Problem
from svm_verify.core.task import Pair
from svm_verify.formats.models.trained import Settings, SvmType
from svm_verify.tolerances.bar import Bar, rounding
from svm_verify.tolerances.stopping import LOOSEST_TOL
from svm_verify.tolerances.stored import RescaledBar


@dataclass(frozen=True, eq=False)
class Dual:
    """One QP of a model: its certificate, its bar, and the data's row behind each of its rows.

    `bare` is the certificate without its X, which `X` makes on demand.
    """

    bare: Certificate
    bar: Bar
    rows: Indices
    X: Callable[[], Rows]

    def certificate(self) -> Certificate:
        return self.bare.restated(data=self.X())


@dataclass(frozen=True, eq=False)
class Posed:
    """A model's QPs, under these values, given or inferred. `C` has one for each class.

    `least_epsilon` is the narrowest tube that suits a regression as well as `epsilon` does.
    `rescaling` is the largest factor by which a nu-SVC's answer was multiplied after training.
    """

    duals: list[Dual]
    C: Floats | None = None
    nu: float | None = None
    epsilon: float | None = None
    least_epsilon: float | None = None
    rescaling: float = 1.0


def pose(svm_type: SvmType, data: TrainingSet, settings: Settings, bar: Bar) -> Posed:
    poser: Callable[[TrainingSet, Settings, Bar], Posed] = {
        SvmType.C_SVC: _c_svc,
        SvmType.NU_SVC: _nu_svc,
        SvmType.ONE_CLASS: _one_class,
    }.get(svm_type, _svr)
    return poser(data, settings, bar)


@dataclass(frozen=True, eq=False)
class _Share:
    """A class pair at C = 1, with its part of the model."""

    pair: Pair
    X: Callable[[], Rows]
    points: Points
    coef: Floats
    bias: float

    def is_upside_down(self, bar: Bar) -> bool:
        """Whether every vector pulls against a label, and swapping the classes does not mend it."""
        y, points = self.pair.problem.y, self.points
        against = [
            np.isin(points.of_vector[side * self.coef < 0], points.of_row[y == side])
            for side in (-1, 1)
        ]
        if not self.coef.any() or not np.concatenate(against).all():
            return False
        return all(
            share.dual(np.abs(self.coef).max(), bar).bare.violation > LOOSEST_TOL
            for share in (self, replace(self, coef=-self.coef, bias=-self.bias))
        )

    def least_C(self) -> tuple[float, float]:
        """For the negative class, and for the positive."""
        problem = self.pair.problem
        return (
            least_C(self.points, -self.coef, -problem.lo),
            least_C(self.points, self.coef, problem.hi),
        )

    def dual(self, C: Floats | float, bar: Bar) -> Dual:
        unit = self.pair.problem
        row_C = np.where(unit.C > 0, C, 0.0) * unit.C
        problem = Problem.classification(self.X(), unit.y, row_C, unit.kernel)
        fit = Fit(share_out(problem, self.points, self.coef), self.bias)
        certificate = measure(problem, fit, single=bar.single)
        return Dual(certificate.restated(data=NO_ROWS), bar, self.pair.rows, self.X)


def _shares(data: TrainingSet, settings: Settings) -> Iterator[_Share]:
    model = data.model
    pairs = data.task(settings.class_weight).pairs()
    for pair, coef, bias in zip(pairs, model.coef.T, model.bias, strict=True):
        used = np.flatnonzero(coef)
        points = Points(data.points.of_vector[used], data.points.of_row[pair.rows])
        if not np.isin(points.of_vector, points.of_row).all():
            first, second = data.labels[pair.negative], data.labels[pair.positive]
            raise OtherData(
                f"a support vector between {first!r} and {second!r} has another label in the data",
                "the labels were changed or recoded",
            )
        bare = pair._replace(problem=pair.problem)
        yield _Share(
            bare, partial(model.kernel.rows, data.X, pair.rows), points, coef[used], float(bias)
        )


def _c_svc(data: TrainingSet, settings: Settings, bar: Bar) -> Posed:
    shares = list(_shares(data, settings))
    C = np.full(len(data.labels), settings.C or 0.0)
    if settings.C is None:
        for share in shares:
            np.maximum.at(C, [share.pair.negative, share.pair.positive], share.least_C())
        # An empty box would make any model optimal, an untrained one too.
        own = (C > 0) & (settings.class_weight is None)
        C = np.where(own, C, C.max() or 1.0)
    return Posed([share.dual(C[data.y[share.pair.rows]], bar) for share in shares], C)


def _nu_svc(data: TrainingSet, settings: Settings, bar: Bar) -> Posed:
    shares = list(_shares(data, settings))
    if any(share.is_upside_down(bar) for share in shares):
        raise Undecidable(
            "dual.margin",
            "every coefficient has the wrong sign: the model was divided by a negative margin",
            Cause(Mistake.NU, "nu is too small to leave a margin on this data: raise it"),
        )
    least = np.array([max(share.least_C()) or 1.0 for share in shares])
    nu_times_C = np.array([np.abs(s.coef).sum() / s.pair.problem.C.sum() for s in shares])
    # A pair with no coefficient at its bound has a larger C than it shows, and so a smaller ν.
    nu = settings.nu or float((nu_times_C / least).min()) or 1.0
    duals, rescaling = [], 1.0
    for share, shown, implied in zip(shares, least, nu_times_C / nu, strict=True):
        C = shown if implied == 0 or abs(implied - shown) <= rounding(bar.u, shown) else implied
        dual, rescaling = share.dual(C, bar), max(rescaling, C)
        low, high = dual.bare.bias_interval
        duals.append(replace(dual, bar=RescaledBar(bar.tol, bar.u, bar.single, C, low - high)))
    return Posed(duals, nu=nu, rescaling=rescaling)


def _svr(data: TrainingSet, settings: Settings, bar: Bar) -> Posed:
    model, count = data.model, len(data.y)
    coef, bias = model.coef[:, 0], float(model.bias[0])
    C = settings.C or _regression_C(data, settings.nu)
    room, none = np.where(data.weight > 0, C, 0.0) * data.weight, np.zeros(count)
    lo, hi = np.concatenate([none, -room]), np.concatenate([room, none])
    problem = Problem(NO_ROWS, np.tile(data.y, 2), lo, hi, model.kernel)
    beta = share_out(problem, Points(data.points.of_vector, np.tile(data.points.of_row, 2)), coef)
    above, below = beta[:count], -beta[count:]
    sums = model.kernel.sums(data.X, data.X, above - below, single=bar.single)
    S = float(sums.size.max())
    if settings.epsilon is None:
        tube = fitting_tube(data.y - sums.value - bias, above, below, room, bar.level(S))
    else:
        tube = Tube(settings.epsilon, settings.epsilon)
    epsilon = tube.best
    problem = replace(problem, y=np.concatenate([data.y - epsilon, data.y + epsilon]))
    r = problem.y - np.tile(sums.value, 2)
    certificate = Certificate(problem, Fit(beta, bias), r, S)
    nu = float(np.abs(coef).sum() / room.sum())
    dual = Dual(certificate, bar, np.tile(np.arange(count), 2), partial(_twice, data))
    return Posed([dual], np.array([C]), nu, epsilon, tube.least)


def _regression_C(data: TrainingSet, nu: float | None) -> float:
    coef = data.model.coef[:, 0]
    C = max(least_C(data.points, side * coef, data.weight) for side in (-1, 1))
    if nu is not None:
        C = max(C, np.abs(coef).sum() / (nu * data.weight.sum()))
    return C or 1.0


def _twice(data: TrainingSet) -> Rows:
    return data.model.kernel.against(stacked([data.X] * 2), np.tile(np.arange(len(data.y)), 2))


def _one_class(data: TrainingSet, settings: Settings, bar: Bar) -> Posed:
    model, weight, none = data.model, data.weight, np.zeros(len(data.y))
    nu = settings.nu or float(model.coef.sum() / weight.sum()) or 1.0
    problem = Problem(data.X, none, none, weight, model.kernel, (nu * weight.sum(),))
    fit = Fit(share_out(problem, data.points, model.coef[:, 0]), float(model.bias[0]))
    certificate = measure(problem, fit, single=bar.single)
    return Posed([Dual(certificate, bar, np.arange(len(weight)), lambda: data.X)], nu=nu)
