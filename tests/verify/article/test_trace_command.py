import json
from fractions import Fraction

import numpy as np
import pytest
from matplotlib.image import imread

from support.commands import invoke
from svm_verify.article.goal import goal_of
from svm_verify.article.loading import load_example
from svm_verify.article.tracing import trace_of
from svm_verify.report.scene import Scene
from svm_verify.report.trace_figures import _chosen, climb_figure, steps_figure

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def trace(line):
    return invoke("trace", *line.split())


def report(line):
    result = trace(f"{line} --json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def words(line):
    return " ".join(trace(line).stdout.split())


def test_the_articles_rule_is_shown_to_stop_too_soon():
    text = words("four-point --rule article")
    assert "2 B1 0 45/4 no 49/90 -1/15 23/45 1/15 A2 1/2 2/45" in text
    assert "Stopping here is wrong" in text
    assert "row A1 has α = 1/2 and margin 17/15" in text
    assert "The optimum has W = 37/72 and b = 0; W is 1/360 short" in text


@pytest.mark.parametrize(
    ("line", "stop", "said"),
    [
        ("six-point --rule article", "optimal", "exactly the optimum"),
        ("four-point --rule article-kkt", "stalled", "rows A1 and B2, which cannot move"),
        ("four-point", "step_limit", "≈ marks a rounded number"),
        ("four-point --steps 2000", "digit_limit", "e-50"),
        ("four-point --tol 0.01", "optimal", "to within 1/100"),
        ("x06a-hard", "unbounded", "not separable"),
        ("x08a", "step_limit", "not separable"),
        ("x02 --kernel sigmoid -C 1", "optimal", "only a stationary point"),
        ("sonar", "optimal", "208 rows, +1 is 'R'; rbf"),
    ],
)
def test_it_says_why_it_stopped(line, stop, said):
    assert report(line)["stop"] == stop
    assert said in words(line)
    assert "wrong" not in words(line)


def test_json_holds_every_step_in_fractions():
    result = report("four-point --rule article")
    assert result["steps"][1] == {
        "step": 2,
        "pair": [2, 1],
        "errors": ["0/1", "1/2", "0/1", "1/1"],
        "eta": "45/4",
        "t": "2/45",
        "clipped": False,
        "alpha": ["1/2", "2/45", "49/90", "0/1"],
        "bias": "-1/15",
        "objective": "23/45",
        "gap": "1/15",
        "violation": "2/15",
    }
    assert (result["stop"], result["violators"]) == ("no_pair", [0])
    assert result["optimum"]["alpha"] == ["11/24", "1/18", "37/72", "0/1"]


@pytest.mark.parametrize(
    "text", ["x,y\n0.1,no\n0.4,yes\n", "x;y\r\n0,1;no\r\n0,4;yes\r\n", "-1 1:1e-1\n1 1:.4\n"]
)
def test_decimals_are_read_as_typed(tmp_path, text):
    (tmp_path / "data").write_text(text)
    (step,) = report("data --kernel linear -C inf")["steps"]
    assert (step["eta"], step["objective"], step["bias"]) == ("9/100", "200/9", "-5/3")
    assert report("data --kernel linear -C 0.3")["alpha"] == ["3/10", "3/10"]


def test_options_override_a_fixtures_settings():
    assert report("x05")["settings"]["C"] == "1/20"
    assert report("x05 -C 0.01")["alpha"] == ["1/100"] * 4
    assert report("x03 --gamma 0.5")["settings"]["gamma"] == "1/2"
    assert report("six-point --kernel rbf")["arithmetic"] == "floats"
    assert report("six-point --floats")["objective"] == pytest.approx(0.4)


def test_a_file_goes_before_a_fixture_of_its_name(tmp_path):
    (tmp_path / "six-point").write_text("0,0\n1,1\n")
    assert report("six-point")["settings"]["kernel"] == "rbf"


def test_a_gram_matrix_is_traced_exactly(tmp_path):
    (tmp_path / "gram").write_text("-1 0:1 1:1 2:0.5\n1 0:2 1:0.5 2:1\n")
    assert report("gram -C inf")["objective"] == "2/1"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("digits", "at most 1,000"),
        ("three.csv", "3 classes"),
        ("huge.csv --kernel linear", "overflows"),
        ("huge.csv --kernel poly --gamma 1 --floats", "overflows"),
        ("tiny.csv --kernel linear -C inf", "α overflows"),
        ("x06a -C 1e300 --floats", "α overflows"),
        ("x02 --fractions", "irrational"),
        ("sonar --kernel linear --fractions", "208 rows"),
        ("x03 --degree 11 --fractions", "degree is 11"),
        ("six-point -C 0", "C must be positive"),
        ("six-point --tol nan", "--tol"),
        ("six-point --steps 2001", "--steps"),
        ("sixpoint", "did you mean six-point"),
    ],
)
def test_bad_input_is_named(tmp_path, line, cause):
    (tmp_path / "three.csv").write_text("0.5,a\n1.5,b\n2.5,c\n")
    (tmp_path / "huge.csv").write_text("1e200,a\n-1e200,b\n")
    (tmp_path / "tiny.csv").write_text("1e-200,a\n-1e-200,b\n")
    result = trace(line)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("x04b --steps 2", ["climb", "steps", "lift", "hills"]),
        ("x02 --steps 1", ["climb", "steps", "hills"]),
        ("x06a", ["climb", "steps", "lift"]),
        ("x06a-hard", ["climb"]),
        ("x11a", ["climb"]),
    ],
)
def test_the_figures_that_the_data_allows_are_written(tmp_path, line, names):
    written = report(f"{line} --figures out")["figures"]
    assert written == [f"out/{name}.png" for name in names]
    assert all(imread(tmp_path / name).std() > 0.05 for name in written)


def test_figures_show_the_traces_own_numbers():
    example = load_example("four-point", {})
    run, goal = trace_of(example, "article", 5), goal_of(example)
    climb, optimum = climb_figure(run, goal).axes[0].lines
    assert list(climb.get_ydata()) == [0, Fraction(1, 2), Fraction(23, 45)]
    assert optimum.get_ydata()[0] == 37 / 72
    panels = steps_figure(run, goal).axes
    assert [axes.get_title() for axes in panels] == [
        "Step 1: W = 1/2",
        "Step 2: W = 23/45",
        "Optimum: W = 37/72",
    ]
    marks = {mark.get_label(): mark.get_offsets().tolist() for mark in panels[1].collections}
    assert marks["support vector"] == [[-1, 0], [-0.5, 3], [1, 0]]
    assert marks["breaks KKT"] == [[-1, 0]]
    scene = Scene(example)
    x1, x2 = scene.mesh
    assert np.allclose(15 * scene.scores(run.alpha, run.bias), 16 * x1 - 2 * x2 - 1)


@pytest.mark.parametrize("count", [24, 25, 2000])
def test_a_long_trace_is_drawn_from_its_first_step_to_its_last(count):
    chosen = _chosen(list(range(count)), 24)
    assert (chosen[:4], chosen[-1], len(set(chosen))) == ([0, 1, 2, 3], count - 1, 24)
