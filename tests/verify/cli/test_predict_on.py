"""Rows to predict are read as the training rows were, whatever their own file would suggest."""

from pathlib import Path

import numpy as np
import pytest

from support.commands import invoke

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")

FROM_ZERO = "1 0:2 1:1\n1 0:1 1:2 2:1\n-1 1:-1 2:2\n-1 0:-2 1:-2\n"
FROM_ONE = "1 1:2 2:1\n1 1:1 2:2 3:1\n-1 2:-1 3:2\n-1 1:-2 2:-2\n"
PLAIN = "1,green,no\n2,green,no\n1,teal,yes\n2,teal,yes\n"
NAMED = "id,label,size,colour\n1,no,1,green\n2,no,2,green\n3,yes,1,teal\n4,yes,2,teal\n"
WORDS = "colour,label\ngreen,no\ngreen,no\nteal,yes\nteal,yes\n"
FLAGS = {
    PLAIN: ["--keep", "2"],
    NAMED: ["--keep", "colour", "--ignore", "id"],
    WORDS: ["--keep", "colour"],
}


def predict(training, asked, model="m.json", name="asked"):
    Path("training").write_text(training)
    if asked is not None:
        Path(name).write_text(asked)
    flags = FLAGS.get(training, [])
    assert invoke("solve", "training", "--kernel", "linear", "-o", model, *flags).exit_code == 0
    return invoke(
        "certify", model, "training", "--predictions", "out", "--predict-on", name, *flags
    )


@pytest.mark.parametrize("model", ["m.json", "m.model"])
@pytest.mark.parametrize(
    "asked",
    ["1 1:3\n1 2:9\n", "1:3\n2:9\n", "? 1:3\n? 2:9\n", "0,3,0\n0,0,9\n", "0,3,0,1\n0,0,9,1\n"],
)
def test_indices_count_from_zero_if_the_training_file_does(model, asked):
    assert predict(FROM_ZERO, asked, model).exit_code == 0
    assert Path("out").read_text() == "1\n-1\n"


def test_an_index_zero_that_training_never_had_is_refused():
    refused = predict(FROM_ONE, "1 0:1 1:3\n")
    assert (refused.exit_code, "uses index 0" in refused.stderr) == (2, True)


@pytest.mark.parametrize("unused_first", [False, True])
def test_a_model_that_counts_from_zero_predicts_a_table(unused_first):
    first = 0 if unused_first else 1
    Path("table").write_text(f"{first},2,-1,1\n0,-2,1,-1\n")
    entry = "0:1 " * first
    Path("lines").write_text(f"1 {entry}1:2 2:-1\n-1 1:-2 2:1\n")
    invoke("solve", "lines", "--kernel", "linear", "-o", "model")
    assert invoke("certify", "model", "table", "--predictions", "out").exit_code == 0
    assert Path("out").read_text() == "1\n-1\n"


@pytest.mark.parametrize(
    ("training", "asked", "labels"),
    [
        (PLAIN, "2,teal,no\n1,teal,no\n", "yes yes"),
        (PLAIN, "2,teal\n", "yes"),
        (PLAIN, "2,teal,?\n1,green,\n", "yes no"),
        (NAMED, "Colour,size\nteal,1\ngreen,1\n", "yes no"),
        (NAMED, ",colour,label,size,id\n0,teal,,1,7\n", "yes"),
        (NAMED, "7,1,teal\n8,1,green\n", "yes no"),
        (NAMED, "1;teal\n1,5;green\n", "yes no"),
        ("0,5;no\n1,25;yes\n", "0,6\n1,2\n", "no yes"),
        ("0,5;no\n1,25;yes\n", "1,200;yes\n0,600;no\n", "yes no"),
        (WORDS, "colour\nteal\ngreen\n", "yes no"),
        (WORDS, "teal\ngreen\ngreen\n", "yes no no"),
    ],
)
def test_columns_and_categories_are_the_training_tables(training, asked, labels):
    assert predict(training, asked).exit_code == 0
    assert Path("out").read_text().split() == labels.split()


@pytest.mark.parametrize(
    ("training", "asked", "message"),
    [
        (PLAIN, "2,teal,no\n1,pink,no\n", "row 2, column 2: 'pink' does not occur in the training"),
        (PLAIN, "1,2,teal,no\n", "it has 4 column(s), but the training data has 3"),
        (NAMED, "weight,colour\n1,teal\n", "it lacks features of the training data: size"),
        (NAMED, "size,colour,age\n1,teal,3\n", "the training data lacks: column 3 ('age')"),
        (NAMED, "size,colour,size\n1,teal,3\n", "name occurs twice"),
    ],
)
def test_rows_that_do_not_fit_are_refused(training, asked, message):
    refused = predict(training, asked)
    assert (refused.exit_code, Path("out").exists()) == (2, False)
    assert message in refused.stderr


def test_an_npz_file_needs_no_labels():
    np.savez("asked.npz", X=[[0, 3, 0], [0, 0, 9]])
    assert predict(FROM_ZERO, None, name="asked.npz").exit_code == 0
    assert Path("out").read_text() == "1\n-1\n"


def test_odd_labels_keep_to_their_line_and_off_the_terminal():
    table = '1,"a\nb"\n2,"a\nb"\n8,c\x1b[2J\n9,c\x1b[2J\n'
    runs = [
        predict(table, "1\n9\n"),
        invoke("solve", "training", "-o", "m"),
        invoke("trace", "training"),
    ]
    assert Path("out").read_text() == "a\\nb\nc\\x1b[2J\n"
    assert [(run.exit_code, "[2J" in run.output.replace("\\x1b[2J", "")) for run in runs] == [
        (0, False)
    ] * 3
