import json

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
    return lambda *flags: invoke(*command, *flags)


def test_the_report_ends_with_the_answer_and_draws_both_figures(run, tmp_path):
    result = run("--figures", str(tmp_path / "figures"))
    assert result.exit_code == 0, result.output
    assert "keeping each of 15 groups whole" in result.stdout
    assert result.stdout.split("\n\n")[-1].startswith("RBF's gain over linear is real")
    assert result.stdout.endswith("resampling groups).\n")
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
    assert json.loads(run(*flags).stdout)["resumed_fits"] == 70


def test_an_unknown_model_exits_with_2(run):
    result = run("--models", "rbf,xgboost")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "choose models from" in result.stderr
