"""Random training problems of every type, and LIBSVM model files to certify or to spoil."""

import re
from typing import NamedTuple

import numpy as np
from sklearn import svm

from svm_verify import InputError, solve
from svm_verify.certifying.files import same_width
from svm_verify.formats.models.libsvm_model import read_libsvm
from svm_verify.tolerances.stored import target_spread

TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")


class Job(NamedTuple):
    svm_type: str
    X: np.ndarray
    y: np.ndarray
    settings: dict

    def fitted(self, **fit_options):
        kinds = (svm.SVC, svm.NuSVC, svm.OneClassSVM, svm.SVR, svm.NuSVR)
        estimator = kinds[TYPES.index(self.svm_type)](**self.settings)
        return estimator.fit(self.X, self.y, **fit_options)

    def flags(self):
        """As `svm-train` takes them."""
        letters = {"C": "c", "nu": "n", "epsilon": "p", "gamma": "g", "coef0": "r", "degree": "d"}
        flags = f"-q -s {TYPES.index(self.svm_type)} -t {KERNELS.index(self.settings['kernel'])}"
        for name, letter in letters.items():
            flags += f" -{letter} {self.settings[name]}" if name in self.settings else ""
        for label, weight in self.settings.get("class_weight", {}).items():
            flags += f" -w{label} {weight}"
        return flags

    def data_text(self):
        serial = self.settings["kernel"] == "precomputed"
        return "".join(
            f"{label} {f'0:{row} ' * serial}{_cells(x, '%.17g', zeros=serial)}\n"
            for row, (label, x) in enumerate(zip(self.y.tolist(), self.X, strict=True), 1)
        )


def is_far_from_the_optimum(text, job):
    """Whether a model file's scores are, by the exact solution under its true settings."""
    settings = {name: value for name, value in job.settings.items() if name != "max_iter"}
    try:
        best = solve(job.X, job.y, type=job.svm_type, **settings).model
    except InputError:  # ν leaves no margin.
        return True
    model = read_libsvm(text).model
    if settings["kernel"] != "precomputed":
        model = same_width(job.X, model, 0)[1]
    # A file may list its classes in another order, which permutes and negates its columns.
    own, due = (np.sort(np.abs(one.scores(job.X))) for one in (model, best))
    unit = target_spread(job.y) if job.svm_type.endswith("svr") else 1
    return np.abs(own - due).max() > 0.015 * unit


def plain_job(svm_type, kernel="rbf", classes=2, **settings):
    """A well-posed problem with both free and bounded vectors."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(120, 4))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + 0.5 * rng.normal(size=120)
    y = 3 * y if svm_type.endswith("svr") else y.argsort().argsort() * classes // 120
    own = {"C": 2.0, "nu": 0.4, "epsilon": 0.2}
    own = {name: own[name] for name in _SETTINGS[svm_type]} | {"kernel": kernel, "gamma": 0.3}
    return Job(svm_type, X @ X.T if kernel == "precomputed" else X, y, own | settings)


def random_job(seed, svm_type, kernel):
    """Small or large C and ν, class weights, and often repeated and conflicting rows."""
    rng = np.random.default_rng(seed)
    count, width, classes = rng.integers(12, 150), rng.integers(1, 8), rng.choice([2, 2, 3, 5])
    X = rng.normal(size=(count, width)) * 10 ** rng.uniform(-0.7, 0.3)
    X = (2 * X).round() / 2 if rng.random() < 0.3 else X
    y = X @ rng.normal(size=width) + rng.choice([0.01, 0.3, 1]) * rng.normal(size=count)
    if not svm_type.endswith("svr"):
        y = rng.permutation(classes)[y.argsort().argsort() * classes // count]
    drawn = {
        "C": 10 ** rng.uniform(-2, 2.5),
        "nu": rng.choice([0.005, 0.02, 0.1, 0.3, 0.5, 0.7]),
        "epsilon": rng.choice([0, 0.01, 0.1, 0.5]),
    }
    settings = {name: float(drawn[name]) for name in _SETTINGS[svm_type]}
    settings |= {"kernel": kernel, "gamma": 10 ** rng.uniform(-1, 0.3) / width}
    settings |= {"coef0": float(rng.choice([0, 1, -0.5])), "degree": int(rng.integers(2, 5))}
    if svm_type == "c_svc" and rng.random() < 0.5:
        settings["class_weight"] = {label: 10 ** rng.uniform(-1, 1) for label in range(classes)}
    return Job(svm_type, X @ X.T if kernel == "precomputed" else X, y, settings)


_SETTINGS = {
    "c_svc": ["C"],
    "nu_svc": ["nu"],
    "one_class": ["nu"],
    "epsilon_svr": ["C", "epsilon"],
    "nu_svr": ["C", "nu"],
}


def model_text(fitted, header="%.17g", coef="%.17g", cell="%.8g"):
    """What `svm_save_model` writes for the LIBSVM model inside a scikit-learn estimator."""
    kernel = {"poly": "polynomial"}.get(fitted.kernel, fitted.kernel)
    classes = getattr(fitted, "classes_", [0, 1])
    lines = [
        f"svm_type {fitted._impl}\nkernel_type {kernel}\ndegree {fitted.degree}",
        f"gamma {header % fitted._gamma}\ncoef0 {header % fitted.coef0}",
        f"nr_class {len(classes)}\ntotal_sv {len(fitted.support_)}",
        "rho " + " ".join(header % -b for b in fitted._intercept_),
    ]
    if hasattr(fitted, "classes_"):
        lines += ["label " + " ".join(map(str, classes))]
        lines += ["nr_sv " + " ".join(map(str, fitted.n_support_))]
    lines.append("SV")
    for s, (slots, row) in enumerate(zip(fitted._dual_coef_.T, fitted.support_, strict=True)):
        by_index = kernel == "precomputed"
        vector = f"0:{row + 1}" if by_index else _cells(fitted.support_vectors_[s], cell)
        lines.append(" ".join(coef % slot for slot in slots) + f" {vector} ")
    return "\n".join(lines) + "\n"


def _cells(row, form, zeros=False):
    return " ".join(f"{i}:{form % value}" for i, value in enumerate(row, 1) if value or zeros)


def with_rho_moved(text, by=0.05):
    return re.sub(r"(?<=\nrho )\S+", lambda old: repr(float(old[0]) + by), text)


def with_gamma_scaled(text, by=1.02):
    return re.sub(r"(?<=\ngamma )\S+", lambda old: repr(float(old[0]) * by), text)


def with_coefficient_scaled(text, by=1.01, rank=1.0):
    """`rank` chooses among the first coefficients that are not 0: 1 is the largest."""
    head, _, body = text.partition("\nSV\n")
    lines = [line.split(" ", 1) for line in body.splitlines()]
    order = sorted((line for line in lines if float(line[0])), key=lambda w: abs(float(w[0])))
    chosen = order[round(rank * (len(order) - 1))]
    chosen[0] = repr(float(chosen[0]) * by)
    return f"{head}\nSV\n" + "".join(" ".join(line) + "\n" for line in lines)
