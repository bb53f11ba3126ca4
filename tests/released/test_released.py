"""What earlier versions stored, spoke and documented keeps working. Never edit a sample to pass."""

import json
import shlex
import sys
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from released.samples import ESTIMATORS, FILES, MODELS
from support.commands import invoke
from support.examples import run_examples
from svm_verify import check_golden
from svm_verify.certifying.parts import way_to_the_svm
from svm_verify.formats.versioned import read_versioned
from svm_verify.golden import regeneration, vectors

HERE = Path(__file__).parent
HALF_C, THIRD_C = (f"{HERE / 'targets.py'}:{name}" for name in ("HalfC", "ThirdC"))
HALF_C_REGRESSOR = f"{HERE / 'targets.py'}:HalfCRegressor"


def report(*words):
    result = invoke(*words, "--json")
    assert result.exit_code != 2, result.output
    return json.loads(result.stdout)


def files_in(folder):
    return pytest.mark.parametrize("file", sorted(folder.iterdir()), ids=lambda file: file.stem)


def content(file):
    return json.loads(file.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("folder", "newest"), [("estimators", 3), ("baselines", 3), ("cases", 2), ("models", 2)]
)
def test_each_version_of_a_format_has_a_sample(folder, newest):
    versions = {content(file)["version"] for file in (FILES / folder).iterdir()}
    assert versions == set(range(1, newest + 1))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimators_baseline_passes_its_model_and_catches_a_change(name):
    (estimator, X, y), file = ESTIMATORS[name], FILES / f"estimators/{name}.json"
    assert check_golden(estimator, X, y, file).facts["state"] == "unchanged"

    changed = clone(estimator)
    svm = way_to_the_svm(changed)[-1]
    setting = "nu" if "nu" in name or name == "one-class" else "C"
    svm.set_params(**{setting: getattr(svm, setting) * 1.001})
    with pytest.raises(AssertionError, match=f"{setting} was"):
        check_golden(changed, X, y, file)

    moved = X.copy()
    moved[14, 2] += 1e-3 if X.dtype == np.float32 else 1e-7
    with pytest.raises(AssertionError, match="the rows that reach the SVM differ"):
        check_golden(estimator, moved, y, file)

    if y is not None:
        with pytest.raises(AssertionError, match="y differs"):
            check_golden(estimator, X, np.r_[y[-1:], y[1:]], file)


@files_in(FILES / "baselines")
def test_an_implementations_baseline_passes_its_target_and_catches_another(file):
    recorded = content(file)
    target = HALF_C if file.stem == "known-failure" else recorded["target"]
    checked = report("golden", "check", target, file, "--jobs", 0)
    assert (checked["verdict"], checked["tol"]) == ("pass", recorded["tol"])
    assert [case["name"] for case in checked["cases"]] == recorded["contents"]
    assert all(case["moved"].get("scores", 0) < 1e-2 for case in checked["cases"])
    faulty = HALF_C_REGRESSOR if "svr" in file.stem else THIRD_C
    assert report("golden", "check", faulty, file, "--jobs", 0)["regressed"] > 0


@files_in(FILES / "cases")
def test_a_saved_case_still_tells_its_solver_from_a_right_one(file):
    options = "--case", file, "--jobs", 0, "--no-shrink"
    sound, faulty = ("sklearn", HALF_C_REGRESSOR) if "svr" in file.stem else ("reference", HALF_C)
    assert report("audit", sound, *options)["verdict"] == "pass"
    assert report("audit", faulty, *options)["verdict"] == "fail"


@pytest.mark.parametrize("name", MODELS)
def test_a_json_model_is_certified_until_it_is_damaged(name, tmp_path):
    file, (data, options) = FILES / f"models/{name}.json", MODELS[name]
    given = FILES / "data" / data, *(options[-2:] if "--weights" in options else [])
    model, certified = content(file), report("certify", file, *given)
    assert certified["verdict"] == "pass"
    assert certified["inferred"] == []
    assert "linear-svc" in name or certified["support_vectors"] == len(model["coef"])
    damaged = tmp_path / "damaged.json"
    damaged.write_text(json.dumps({**model, "bias": np.add(model["bias"], 0.2).tolist()}))
    assert report("certify", damaged, *given)["verdict"] == "fail"


@pytest.mark.parametrize(("edition", "file"), [(1, "golden.sha256"), (2, "v2-golden.sha256")])
def test_every_exported_vector_keeps_every_character(edition, file):
    installed = vectors.stored_files(vectors.FOLDER)
    digests = dict(line.split()[::-1] for line in (FILES / file).read_text().splitlines())
    assert digests.pop("schema.json") == vectors.EDITIONS[edition - 1]
    assert {name: sha256(installed[name].encode()).hexdigest() for name in digests} == digests
    added = [recipe.case.name for recipe in regeneration.recipes() if recipe.edition == edition]
    assert set(map(vectors.vector_file, added)) == set(digests)


@pytest.mark.parametrize("name", ["nu-svr/pair", "linear-svc/hinge"])
def test_a_version_2_vector_opens_as_it_is_proved(name):
    file = FILES / "v2-golden" / vectors.vector_file(name)
    assert content(file)["version"] == 2
    opened = read_versioned(file, vectors.Vector, vectors.FORMAT, vectors.VERSION, [dict])
    (recipe,) = (own for own in regeneration.recipes() if own.case.name == name)
    assert opened == regeneration.vector_of(recipe)


def test_exported_vectors_are_proved_after_the_schema_and_the_vectors_have_grown(
    tmp_path, monkeypatch
):
    """Three vectors stand for the first edition, and all others for a later one."""
    names = {file.stem for file in FILES.glob("golden/vectors/*")}
    grown = [r._replace(edition=1 if r.case.name in names else 2) for r in regeneration.recipes()]
    monkeypatch.setattr(regeneration, "recipes", lambda: grown)
    (tmp_path / "schema.json").write_text('{"title": "A later schema"}')
    monkeypatch.setattr(vectors, "FOLDER", tmp_path)
    proved = report("golden", "prove", FILES / "golden")
    assert (proved["verdict"], proved["vectors"]) == ("pass", 3)


def audit_of_the_driver(shift, *options):
    command = shlex.join([sys.executable, str(HERE / "driver.py"), str(shift)])
    return report("audit", "--command", command, "--jobs", 1, "--no-shrink", *options)


@pytest.mark.slow
def test_a_protocol_1_driver_is_asked_only_what_it_knows():
    assert audit_of_the_driver(0)["verdict"] == "pass"


def test_and_a_faulty_one_is_still_caught():
    findings = audit_of_the_driver(0.1, "--only", "rbf-overlapping")["findings"]
    assert {finding["status"] for finding in findings} == {"pass", "fail"}


@pytest.mark.slow
@files_in(HERE / "manual")
def test_the_manuals_examples_run_unchanged(file, tmp_path, monkeypatch):
    run_examples(file, tmp_path, monkeypatch)
