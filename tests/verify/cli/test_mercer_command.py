import json

import pytest

from support.commands import invoke


def run(*arguments):
    return invoke("mercer", *arguments)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("RBF", 0),
        ("linear --features 2", 0),
        ("poly --coef0 1 --features 2", 0),
        ("poly --degree 40 --coef0 1", 0),
        ("poly --coef0 -1", 1),
        ("sigmoid", 1),
        ("rbf --gamma -1", 2),
        ("missing.csv", 2),
        ("math:pi", 2),
    ],
)
def test_exit_status(arguments, status):
    assert run(*arguments.split()).exit_code == status


def test_a_function_that_prints_leaves_the_json_whole(tmp_path):
    source = tmp_path / "chatty_kernel.py"
    source.write_text("def k(x, z):\n    print('hello')\n    return abs(x - z).sum()\n")
    report = json.loads(run(f"{source}:k", "--json").stdout)
    assert report["verdict"] == "fail"
    assert len(report["witness"]["points"]) == len(report["witness"]["v"]) == 2


def test_a_gram_matrix_file(tmp_path):
    (tmp_path / "gram.csv").write_text("1;2\n2;1\n")
    result = run(tmp_path / "gram.csv")
    assert result.exit_code == 1
    assert "witness rows: [0, 1]" in result.stdout


@pytest.mark.parametrize(
    "content",
    [
        b"1,234;1\n1;1,234\n",
        b"1\xe9",
        b"a,1\n1,2\n2,1\n",
        b"a,b\n7,2,3\n2,1,3\n3,3,3\n",
        b"1,5 a\n2,5 b\n",
    ],
    ids=["decimal", "encoding", "header", "skip-rows", "separator"],
)
def test_a_refused_file_is_not_told_of_flags_that_only_data_has(tmp_path, content):
    (tmp_path / "gram.csv").write_bytes(content)
    result = run(tmp_path / "gram.csv")
    assert result.exit_code == 2
    assert "save the numbers alone" in result.stderr
    assert " --" not in result.stderr


def test_half_a_name_is_not_told_of_the_targets_of_an_audit():
    assert "is not a Gram matrix file, a function as module:name" in run("math:").stderr


def test_typed_parameters_reach_a_function_and_are_refused_for_a_file(tmp_path):
    source, gram = tmp_path / "shifted_kernel.py", tmp_path / "gram.csv"
    source.write_text("def k(A, B, coef0=0):\n    return A @ B.T + coef0\n")
    gram.write_text("2,1\n1,2\n")
    assert run(f"{source}:k").exit_code == 0
    assert run(f"{source}:k", "--coef0", -1).exit_code == 1
    assert "'gamma'" in run(f"{source}:k", "--gamma", 2).output
    assert "--gamma does not apply" in run(gram, "--gamma", 2).output
