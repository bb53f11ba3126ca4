import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from matplotlib.image import imread

from support.commands import invoke


@pytest.fixture
def run(rings, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    X, y = rings
    names = np.where(y == "ring", r"$\nonsense$", "_disc")
    lines = [f"p{i // 6},{a},{b},{names[i]}" for i, (a, b) in enumerate(X)]
    table = tmp_path / "rings.csv"
    table.write_text("\n".join(["person,a,b,shape", *lines]))
    command = ["compare", str(table), "--groups", "person", "--jobs", "0", "--models", "rbf,linear"]
    return lambda *flags: invoke(*command, "--repeats", 2, *flags)


def test_the_report_ends_with_the_answer_and_draws_both_figures(run, tmp_path):
    result = run("--figures", str(tmp_path / "figures"))
    assert result.exit_code == 0, result.output
    assert "keeping each of 15 groups whole" in result.stdout
    assert result.stdout.split("\n\n")[-1].startswith("RBF's gain over linear is real")
    assert result.stdout.endswith("resampling groups and folds).\n")
    for name in ("pca", "cost"):
        assert imread(tmp_path / "figures" / f"{name}.png").std() > 0
    assert not list((tmp_path / "cache" / "compare").iterdir())


def test_json_reports_the_settings_used(run, tmp_path):
    flags = ["--json", "--gamma-range", "0.1", "0.2", "--candidates", "2", "--metric", "f1"]
    flags += ["--cache", str(tmp_path / "kept")]
    report = json.loads(run(*flags).stdout)
    rbf, linear = report["models"].values()
    assert (report["metric"], report["data"]["features"], report["resumed_fits"]) == ("f1", 2, 0)
    assert all(0.1 <= chosen["gamma"] <= 0.2 for chosen in rbf["chosen"])
    gain = report["answer"]["gain"]["f1"]["value"]
    assert gain == pytest.approx(rbf["quality"]["f1"] - linear["quality"]["f1"])
    assert "1/d = 0.5" in report["notes"][0]
    assert json.loads(run(*flags).stdout)["resumed_fits"] == 140


def test_an_unknown_model_exits_with_2(run):
    result = run("--models", "rbf,xgboost")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "choose models from" in result.stderr


def table(folder, rings, extra, cell=lambda i, a: a, label=lambda i, name: name):
    rows = [
        f"{extra(i)},{cell(i, a)},{b},{label(i, name)}"
        for i, ((a, b), name) in enumerate(zip(*rings, strict=True))
    ]
    (folder / "table.csv").write_text("\n".join(["extra,a,b,shape", *rows]))
    flags = ["--keep", "extra", "--models", "linear", "--candidates", 1, "--cache", folder / "c"]
    return ["compare", folder / "table.csv", *flags]


def test_empty_cells_are_taken_among_numbers_and_words(tmp_path, rings):
    gaps = {0: "", 7: "NA", 8: "?", 89: "nan"}
    command = table(tmp_path, rings, lambda i: ["red", "blue", ""][i % 3], gaps.get)
    result = invoke(*command, "--figures", tmp_path / "figures")
    assert result.exit_code == 0, result.output
    assert "90 rows, 5 features" in result.stdout
    assert "Missing cells: 4." in result.stdout
    assert result.stdout.splitlines()[-1].startswith("Linear SVM scored 0.")


@pytest.mark.parametrize(
    "fault",
    [{"cell": {40: "inf"}.get}, {"cell": {40: "1.2.3"}.get}, {"label": {40: ""}.get}],
    ids=["infinity", "typo", "no label"],
)
def test_other_faulty_cells_are_still_refused(tmp_path, rings, fault):
    result = invoke(*table(tmp_path, rings, lambda i: ["red", "blue"][i % 2], **fault))
    assert (result.exit_code, "row 42" in result.stderr) == (2, True)


@pytest.mark.parametrize("style", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y", "%d %B %Y", "%H:%M"])
def test_a_timestamp_is_never_a_column_for_each_value(tmp_path, rings, style):
    many = tuple(np.concatenate([part] * 4) for part in rings)
    times = [datetime(2024, 1, 1) + timedelta(days=i, minutes=i) for i in range(120)]
    result = invoke(*table(tmp_path, many, lambda i: times[i % 120].strftime(style)))
    assert (result.exit_code, "--ignore extra" in result.stderr) == (2, True)
