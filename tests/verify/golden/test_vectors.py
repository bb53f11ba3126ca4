import json
import os
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import sympy
from scipy.optimize import linprog
from sklearn.svm import SVC

import svm_fixtures
from support.commands import invoke
from svm_verify.core.problem import Problem
from svm_verify.golden import regeneration, vectors
from svm_verify.golden.regeneration import recipes
from svm_verify.golden.vectors import FOLDER, load_vectors, stored_files, vector_file
from svm_verify.optimum.api import solve_problem

HERE = Path(__file__).parent
VECTORS = {vector.name: vector for vector in load_vectors()}
FILES = sorted(FOLDER.glob("vectors/*.json"))
SAMPLE = ["six-point", "x07", "six-point-without-b2", "sigmoid-hard-margin", "rbf-repeated-rows"]


def golden(*words):
    return invoke("golden", *words)


def problem_of(vector):
    return next(vector.task.to_task().problems())


def failures(vector, *, gamma=1.0, C=1.0, bias=0.0, weights=True):
    """Of scikit-learn at 1e-3, with its settings scaled or its bias moved."""
    problem, probes = problem_of(vector), np.array(vector.probes)
    kernel, box = problem.kernel, np.minimum(problem.C, 1e6)
    # scikit-learn shifts its indices past rows of weight 0, so it does not get them.
    rows = np.flatnonzero(box)
    X = problem.X[rows]
    if kernel.name == "precomputed":
        X, probes = X[:, rows], probes[:, rows]
    svc = SVC(kernel=kernel.name, C=C, **kernel.parameters).set_params(gamma=gamma * kernel.gamma)
    svc.fit(X, problem.y[rows], box[rows] if weights else np.full(len(rows), vector.task.C))
    beta, b = svc.dual_coef_[0], svc.intercept_[0]
    W = np.abs(beta).sum() - beta @ (svc.decision_function(X[svc.support_]) - b) / 2
    findings = vector.judge(svc.decision_function(probes) + bias, b + bias, W)
    return [finding for finding in findings if finding.failed]


def test_they_are_many_and_cover_every_kernel_and_source():
    tasks = [vector.task for vector in VECTORS.values()]
    assert len(VECTORS) >= 100
    assert set(VECTORS) == {recipe.case.name for recipe in recipes() if recipe.edition == 1}
    assert {task.kernel for task in tasks} == {"linear", "rbf", "poly", "sigmoid", "precomputed"}
    assert {f"{name}-rbf-all" for name in svm_fixtures.DATASETS} <= set(VECTORS)
    assert sum(file.stat().st_size for file in FILES) < 1_000_000


def test_each_file_meets_the_schema():
    schema = json.loads((FOLDER / "schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for file in FILES:
        content = json.loads(file.read_text())
        # Checking every cell of the real data would take seconds.
        content["task"]["X"] = content["task"]["X"][:3]
        validator.validate(content)
    assert not validator.is_valid({**content, "version": 3})
    assert not validator.is_valid({**content, "optimum": {**content["optimum"], "bias": 0.5}})


def test_inputs_parse_exactly_even_in_float32():
    texts = set()
    for file in FILES:
        inputs = file.read_text().partition('"task"')[2].partition('"optimum"')[0]
        texts.update(re.findall(r"[\d.]+(?:e-?\d+)?", inputs))
    assert len(texts) > 100
    assert [text for text in texts if Fraction(text) != Fraction(float(np.float32(text)))] == []


def test_the_digits_are_those_of_the_closed_forms():
    fixtures = [svm_fixtures.load(name) for name in svm_fixtures.names() if name in VECTORS]
    same_C = [f for f in fixtures if float(VECTORS[f.name].task.C) == f.exact_settings["C"]]
    assert len(same_C) >= 18
    for fixture in same_C:
        form, proved = fixture.optimum.closed_form, VECTORS[fixture.name].optimum
        assert proved.unique == fixture.optimum.alpha_is_unique
        exact = [form["objective"], *form["bias_interval"]]
        for text, digits in zip(exact, [proved.objective, *proved.bias_interval], strict=True):
            value = sympy.sympify(text).subs([*form.get("where", {}).items()][::-1]).n(60)
            assert abs(value - sympy.Rational(digits)) <= 1e-29 * abs(value) + 1e-40, fixture.name


@pytest.mark.parametrize("name", [name for name, v in VECTORS.items() if not v.optimum.unique])
def test_a_model_marked_as_not_unique_has_an_equal(name):
    problem, optimum = problem_of(VECTORS[name]), VECTORS[name].optimum
    K = problem.kernel.matrix(problem.X, problem.X)
    same = np.vstack([K, problem.y, np.ones(len(K))])
    due = same[:, optimum.support] @ np.array(optimum.coef, dtype=float)
    direction = np.random.default_rng(0).normal(size=len(K))
    bounds = np.c_[problem.lo, problem.hi]
    one, other = (linprog(s * direction, A_eq=same, b_eq=due, bounds=bounds).x for s in (1, -1))
    assert np.abs(one - other).max() > 1e-3


def test_scikit_learn_meets_every_allowance():
    assert [name for name, vector in VECTORS.items() if failures(vector)] == []


def test_so_does_the_worst_fit_that_the_tolerance_allows():
    """Such a fit is the optimum for labels moved by the whole tolerance."""
    rng = np.random.default_rng(0)
    for vector in VECTORS.values():
        p = problem_of(vector)
        for _ in range(3):
            moved = p.y + vector.allowance.tol * rng.choice([-1, 1], len(p.y))
            best = solve_problem(Problem(p.X, moved, p.lo, p.hi, p.kernel))
            beta, bias = best.fit.beta, best.fit.bias
            scores = p.kernel.sums(np.array(vector.probes), p.X, beta).value + bias
            findings = vector.judge(scores, bias, best.objective - (moved - p.y) @ beta)
            assert not any(finding.failed for finding in findings), vector.name


@pytest.mark.parametrize(
    ("fault", "names"),
    [
        ({"gamma": 1.02}, r"(rbf|quadratic|cubic|poly|sigmoid)-(?!large-gamma)"),
        ({"C": 1.02}, r".*-(overlapping|low-c)"),
        ({"bias": 0.01}, r".*-(hard-margin|overlapping|off-centre|unbalanced)"),
        ({"weights": False}, r".*-(sample|class)-weights"),
    ],
)
def test_a_slightly_faulty_solver_misses_most_of_those_that_concern_it(fault, names):
    concerned = [vector for name, vector in VECTORS.items() if re.match(names, name)]
    assert np.mean([bool(failures(vector, **fault)) for vector in concerned]) >= 0.8


def test_nan_never_passes():
    vector = VECTORS["x05"]
    assert all(f.failed for f in vector.judge(np.full(len(vector.probes), np.nan), 0.0, np.nan))


@pytest.fixture
def sample(tmp_path, monkeypatch):
    """A few vectors, and only their recipes."""
    (tmp_path / "vectors").mkdir()
    for name in ["schema.json", *map(vector_file, SAMPLE)]:
        shutil.copy(FOLDER / name, tmp_path / name)
    chosen = [recipe for recipe in recipes() if recipe.case.name in SAMPLE]
    monkeypatch.setattr(regeneration, "recipes", lambda: chosen)
    return tmp_path


def test_export_writes_every_vector_and_the_schema(tmp_path):
    report = json.loads(golden("export", tmp_path / "new", "--json").stdout)
    assert report["vectors"] == len(recipes())
    assert Path(report["schema"]).exists()
    assert stored_files(tmp_path / "new") == stored_files(FOLDER)


def test_a_sample_is_proved_again(sample):
    assert json.loads(golden("prove", sample, "--json").stdout)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"0.400000000000000000000000000000"', '"0.400000000000000000000000000001"'),
        ("[-3.0, 2.0]", "[-4.0, 2.0]"),
        ('"tol": 0.001', '"tol": 0.002'),
    ],
)
def test_an_edited_digit_fails(sample, old, new):
    file = sample / "vectors/six-point.json"
    file.write_text(file.read_text().replace(old, new, 1))
    result = golden("prove", sample)
    assert result.exit_code == 1
    assert "six-point.json" in result.stdout
    assert new[-8:] in result.stdout


def test_a_missing_or_stray_file_fails(sample):
    (sample / "vectors/x07.json").rename(sample / "vectors/mine.json")
    findings = json.loads(golden("prove", sample, "--json").stdout)["findings"]
    failed = {finding["case"] for finding in findings if finding["status"] == "fail"}
    assert failed == {"vectors/x07.json", "vectors/mine.json"}


def test_the_installed_schema_is_the_latest_edition():
    edition = vectors.edition_of((FOLDER / "schema.json").read_text())
    assert edition == len(vectors.EDITIONS) >= max(recipe.edition for recipe in recipes())


def test_an_edited_schema_fails(sample):
    (sample / "schema.json").write_text("{}")
    result = golden("prove", sample)
    assert result.exit_code == 1
    assert "schema.json" in result.stdout


@pytest.mark.peers
@pytest.mark.parametrize(("gamma_factor", "status"), [("1", 0), ("1.02", 1)])
def test_the_manuals_javascript_test(tmp_path, gamma_factor, status):
    manual = (HERE.parents[2] / "docs/golden.md").read_text(encoding="utf-8")
    script = re.search(r"# file: golden.test.mjs\n(.*?)```", manual, re.DOTALL)[1]
    (tmp_path / "golden.test.mjs").write_text(script)
    shutil.copy(HERE / "svm.mjs", tmp_path)
    golden("export", tmp_path / "golden")
    run = subprocess.run(
        ["node", "--test"],
        cwd=tmp_path,
        env={**os.environ, "GAMMA_FACTOR": gamma_factor},
        capture_output=True,
        text=True,
    )
    assert run.returncode == status, run.stdout
    assert f"tests {len(VECTORS)}\n" in run.stdout
