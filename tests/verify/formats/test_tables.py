"""Tables as people save them give the clean table's numbers, or a message that names the cause."""

import csv
import io
import os
import re
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svm_verify.core.errors import InputError
from svm_verify.formats import limits
from svm_verify.formats.data import read_data, read_matrix
from svm_verify.formats.tables import delimited

HEADER = "length,weight,species\n"
BODY = "5.1,1400,café\n-4.25,1250.5,café\n0.125,980,鳥 2\n6,12000,鳥 2\n"
CLEAN = HEADER + BODY
X = [[5.1, 1400], [-4.25, 1250.5], [0.125, 980], [6, 12000]]
Y = ["café", "café", "鳥 2", "鳥 2"]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "data.csv"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def counted(header, row, count):
    return header + "".join(row.format(i=i, v=i * 7 % 5 + 0.5, y=i % 2) for i in range(count))


SAME = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   ").replace("鳥 2", '"鳥 2"'),
    "spaces after commas": CLEAN.replace(",", ", "),
    "margins": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t").replace("1250", "1 250"),
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', GERMAN).replace(";", ","),
    "thousands points": GERMAN.replace("1400", "1.400").replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("12000", '"12,000"'),
    "minus sign": CLEAN.replace("-", "−"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "padded label": CLEAN.replace("café", " café ", 1),
    "title": "Birds of 2024\n\n" + CLEAN,
    "padded title": "Birds,,\n,,\n" + CLEAN,
    "title with commas": "Birds, weighed, measured, named\n" + CLEAN,
    "export details": "Source,the lab\nRows,4\n# Exported: 12:30\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "group names": "Size,Size,Kind\n" + CLEAN,
    "units": HEADER + "cm,g,\n" + BODY,
    "units with exponents": HEADER + "m/s^2,10^3/uL,-\n" + BODY,
    "many comments": "# a, b\n" * 150 + CLEAN,
    "commented header": "# " + CLEAN,
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_the_same_table_however_it_is_saved(saved, text):
    data = read_data(saved(text))
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, ("length", "weight"))


@pytest.mark.parametrize("above", ["", "Birds\n", "Birds,,\n\n"])
def test_no_row_is_lost_without_a_header(saved, above):
    data = read_data(saved(above + BODY))
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, None)


REFUSED = [
    ("", "it is empty"),
    (counted("a,b,y\n", "{v},2,{y}\n", 10) + "25,20,Summe\n", "row 12 sums or averages"),
    (counted("a,b,y\n", "{v},2,{y}\n", 10) + "2.5,2,0.5\n4.5,2,1\n", "row 12 sums or averages"),
    (counted("a,b,y\n", "{v},{i}%,{y}\n", 4), "column 2 ('b') holds numbers with a unit"),
    (counted("a,b,y\n", "{v},${v},{y}\n", 4), "column 2 ('b') holds numbers with a unit"),
    (HEADER, "no rows of data"),
    ("1\n2\n3\n", "too few columns"),
    (CLEAN.replace("980", ""), "row 4, column 2 ('weight'): the cell is empty"),
    (CLEAN.replace("5.1", ""), "row 2, column 1 ('length'): the cell is empty"),
    (BODY.replace("5.1,1400", ","), "row 1, column 1: the cell is empty"),
    (BODY.replace("5.1,1400", "5 cm,1 kg"), "row 1, column 1: '5 cm' is not a number"),
    (CLEAN.replace("5.1,1400,café", "NA,NA,NA"), "row 2, column 1 ('length'): 'NA' stands for"),
    (CLEAN.replace("5.1,1400,café", ",,rare"), "row 2, column 1 ('length'): the cell is empty"),
    (CLEAN.replace("5.1,1400,café", "?,?,rare"), "row 2, column 1 ('length'): '?' stands for"),
    (CLEAN.replace("980", "nan"), "row 4, column 2 ('weight'): 'nan' stands for a missing"),
    (CLEAN.replace("980", "1e999"), "'1e999' is too large"),
    (CLEAN.replace("980", "9_80"), "'9_80' is not a number"),
    (CLEAN + "1,2,\n", "row 6, column 3 ('species'): the cell is empty"),
    (CLEAN + "1,2,n/a\n", "row 6, column 3 ('species'): 'n/a' stands for a missing"),
    (CLEAN + "1,2\n", "row 6, column 3: the row ends after '2'"),
    ("1,2\n" + BODY, "row 1, column 3: the row ends after '2'"),
    (CLEAN + "1,2,3,café\n", "row 6, column 4: 'café' stands outside"),
    (CLEAN + CLEAN, "row 6, column 1 ('length'): 'length' is not a number"),
    (CLEAN + '1,2,"café\n3,4,café\n', "row 6 has a stray quotation mark"),
    ("\n\n" + CLEAN + '1,2,"a\nb"\nx,2,c\n', "row 10, column 1"),
    ("a,b,y\n1,5,2,5,0\n3,5,4,5,1\n", "header in row 1 has 3 cells, but the rows below have 5"),
    ("a,b\n0.5,1,1\n0.7,2,0\n", "header in row 1 has 2 cells"),
    (GERMAN.replace("0,125", "0.125"), "row 4, column 1 ('length'): '0.125' is not a number with"),
    ("a;y\n1,234;0\n2;1\n", "row 2, column 1 ('a'): '1,234' can be read two ways"),
    ("a;y\n1.234;0\n2;1\n", "'1.234' can be read two ways"),
    ("a\ty\n1.234\t0\n2,345\t1\n", "can be read two ways"),
    ("1,5 a\n2,5 b\n", "say which --separator"),
    ("0,1,2\n0.5,1.5,1\n2.5,0.5,0\n", "row 1 could be data, or numbers that name"),
    (counted("400,410,sort\n", "{v},{v},k{y}\n", 9), "say --header or --no-header"),
    (CLEAN + "1,2,Café\n", "row 6, column 3 ('species'): 'Café' differs from 'café' only"),
    (CLEAN + "1,2,鳥2\n", "--spelling merge"),
    (CLEAN + "1,2,café\u200b\n", "--spelling merge"),
    ("a,colour,y\n1,red,0\n2,blue,1\n", "column 2 ('colour') holds text"),
    ("a,y,note\n1,0,ok\n2,1,ok\n", "say --label y or --label note"),
    ("b,c d,a,y\nu,v,1,0\nv,u,2,1\n", "say --ignore b,2 to"),
    (HEADER + "S.l,l4OO,café\n" + BODY, "row 2, column 1 ('length'): 'S.l' is not a number"),
    (HEADER + "five,six,rare\n" + BODY, "row 2, column 1 ('length'): 'five' is not a number"),
    (HEADER + "5 cm,1 kg,\n" + BODY, "row 2, column 1 ('length'): '5 cm' is not a number"),
    ("a,b,y\nO.5,l.2,l\n1.5,2,0\n2.5,3,1\n", "row 2, column 1 ('a'): 'O.5' is not a number"),
    ("O.5,l.2,café\n" + BODY, "row 1, column 1: 'O.5' is not a number"),
    (",a,y\n0.5,1,0\n1.5,2,1\n", "column 1 has no name, like row names, but holds fractions"),
    (CLEAN.encode("utf-16-le"), "--encoding"),
    ("1,é\n2,ü\n".encode("cp1252"), "--encoding"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=range(len(REFUSED)))
def test_a_refusal_names_the_file_and_the_cause(saved, text, message):
    with pytest.raises(InputError, match=f"data.csv: .*{re.escape(message)}"):
        read_data(saved(text))


SETTLED = [
    ("a;y\n1,234;0\n2;1\n", {"decimal": "comma"}, [[1.234], [2]], [0, 1]),
    ("a;y\n1,234;0\n2;1\n", {"decimal": "point"}, [[1234], [2]], [0, 1]),
    ("a\ty\n1.234\t0\n2\t1\n", {}, [[1.234], [2]], [0, 1]),
    ("1,5;1\n2,5;0\n", {}, [[1.5], [2.5]], [1, 0]),
    ("1, 2, 1\n3, 4, 0\n", {}, [[1, 2], [3, 4]], [1, 0]),
    ("# y a\n1 2\n0 3\n", {"label": "y"}, [[2], [3]], [1, 0]),
    ("1,5 1\n2,5 0\n", {}, [[1.5], [2.5]], [1, 0]),
    ("1,5 a\n2,5 b\n", {"separator": "space"}, [[1.5], [2.5]], ["a", "b"]),
    ("0,1,2\n5,6,1\n", {"header": True}, [[5, 6]], [1]),
    ("0,1,2\n5,6,1\n", {"header": False}, [[0, 1], [5, 6]], [2, 1]),
    ("0,1,label\n5,6,1\n7,8,0\n", {}, [[5, 6], [7, 8]], [1, 0]),
    ("0,1,2,a\n5,6,7,a\n", {}, [[0, 1, 2], [5, 6, 7]], ["a", "a"]),
    ("1,2,target\n3,4,other\n", {}, [[1, 2], [3, 4]], ["target", "other"]),
    ("f1,spam\n1,spam\n2,ham\n", {}, [[1], [2]], ["spam", "ham"]),
    ("Rows,2\nx,y\n1,0\n2,1\n", {"skip_rows": 1}, [[1], [2]], [0, 1]),
    ("1,+1\n2,1.0\n3,-1\n", {}, [[1], [2], [3]], [1, 1, -1]),
    ("1;0,5\n2;2\n", {}, [[1], [2]], [0.5, 2.0]),
    ("1,Cat\n2,cat\n", {"spelling": "merge"}, [[1], [2]], ["Cat", "Cat"]),
    ("1,Cat\n2,cat\n3,NA\n", {"spelling": "exact"}, [[1], [2], [3]], ["Cat", "cat", "NA"]),
    ("a,b,y\nTrue,1,+\nFALSE,2,-\n", {}, [[1, 1], [0, 2]], ["+", "-"]),
    ("Kind ,a\nu,1\nv,2\n", {"label": "KIND"}, [[1], [2]], ["u", "v"]),
    ("u,1\nv,2\n", {"label": "1"}, [[1], [2]], ["u", "v"]),
    ("a,y,note,b\n1,0,,\n2,1,x,\n", {"ignore": ["NOTE,4"]}, [[1], [2]], [0, 1]),
    ("a,c,y\n1,red,0\n2,blue,1\n", {"keep": ["c"]}, [[1, 0, 1], [2, 1, 0]], [0, 1]),
    ("red,u\nblue,v\nred,v\n", {"keep": ["1"]}, [[0, 1], [1, 0], [0, 1]], ["u", "v", "v"]),
    ("id,a,y\n7,1,0\n8,2,1\n", {"keep": ["id"]}, [[7, 1], [8, 2]], [0, 1]),
    ("1,é\n2,ü\n".encode("cp1252"), {"encoding": "cp1252"}, [[1], [2]], ["é", "ü"]),
]


@pytest.mark.parametrize(("text", "flags", "rows", "labels"), SETTLED, ids=range(len(SETTLED)))
def test_the_file_or_a_flag_settles_it(saved, text, flags, rows, labels):
    data = read_data(saved(text), **flags)
    assert (data.X.tolist(), repr(data.y.tolist())) == (rows, repr(labels))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"label": "size"}, "none of its columns: 'length', 'weight', 'species'"),
        ({"label": "length", "ignore": ["1"]}, "given to two flags"),
        ({"ignore": ["length", "weight"]}, "too few columns"),
        ({"keep": ["species"]}, "say which is the --label"),
        ({"separator": ";"}, "separator must be one of"),
        ({"sheet": "first"}, "--sheet does not apply"),
        ({"encoding": "klingon"}, "not a text encoding"),
    ],
)
def test_a_flag_that_cannot_work_is_refused(saved, flags, message):
    with pytest.raises(InputError, match=message):
        read_data(saved(CLEAN), **flags)


def test_a_name_that_two_columns_share_is_refused(saved):
    with pytest.raises(InputError, match="fits both column 1"):
        read_data(saved("a,a,y\n1,2,0\n3,4,1\n"), ignore=["a"])


IDS = {
    "named": counted("ID,a,y\n", "{y},{v},{y}\n", 4),
    "suffix": counted("a,customerId,y\n", "{v},9{i}7,{y}\n", 4),
    "subject": counted("Subject,a,y\n", "{y},{v},{y}\n", 4),
    "serial name": counted("Sample no.,a,y\n", "{i}5,{v},{y}\n", 4),
    "reset index": counted("index,a,y\n", "{y},{v},{y}\n", 4),
    "read back by R": counted(",X,a,y\n", "{i},{i},{v},{y}\n", 12),
    "counter": counted("", "{v},{i},{y}\n", 12),
    "never repeats": counted("", "84{i}02,{v},{y}\n", 120),
}
ROW_NAMES = {
    "pandas": counted(",a,y\n", "{i},{v},{y}\n", 4),
    "repeating": counted(",a,y\n", "{y},{v},{y}\n", 4),
    "words": counted(",a,y\n", "car {i},{v},{y}\n", 4),
    "pandas without names": counted(",0,1\n", "{i},{v},{y}\n", 4),
    "two levels": counted(",,a,y\n", "{y},{y},{v},{y}\n", 4),
    "pandas twice": counted(",Unnamed: 0,a,y\n", "{i},{y},{v},{y}\n", 4),
    "write.csv": '"","a","y"\n"7",0.5,1\n"3",2.5,0\n',
    "write.table": '"a" "y"\n"9" 0.5 1\n"4" 2.5 0\n',
    "write.table without quotes": "a\ty\n1\t0.5\t1\n4\t2.5\t0\n",
    "write.table with words": '"a" "y"\n"Fiat 128" 0.5 1\n"Valiant" 2.5 0\n',
}
MEASUREMENTS = {
    "only feature": counted("", "{i},{y}\n", 257),
    "tiny": counted("a,b,y\n", "{i},{v},{y}\n", 4),
    "coordinate": counted("x1,x2,y\n", "{i},{v},{y}\n", 120),
    "sorted": counted("dose,b,y\n", "{i}5,{v},{y}\n", 30),
    "ends in id": counted("acid,humid,y\n", "{y},{i},{y}\n", 4),
    "not whole": counted("Id,NO,y\n", "{v},{v},{y}\n", 4),
    "x and y": counted("x,y,side\n", "{v},{y},{y}\n", 4),
}


@pytest.mark.parametrize("text", IDS.values(), ids=IDS)
def test_an_id_waits_for_the_flag_that_its_message_names(saved, text):
    with pytest.raises(InputError, match="looks like an id") as refusal:
        read_data(saved(text))
    column = re.search(r"--ignore (\S+)", str(refusal.value))[1]
    assert read_data(saved(text), ignore=[column]).X[:2].tolist() == [[0.5], [2.5]]
    assert read_data(saved(text), keep=[column]).X.shape[1] == 2


@pytest.mark.parametrize("text", ROW_NAMES.values(), ids=ROW_NAMES)
def test_row_names_are_no_feature_unless_kept(saved, text):
    data = read_data(saved(text))
    assert (data.X[:2].tolist(), data.skipped[0]) == ([[0.5], [2.5]], "column 1 (row names)")
    assert read_data(saved(text), keep=["column1"]).X.shape[1] > 1


@pytest.mark.parametrize("text", MEASUREMENTS.values(), ids=MEASUREMENTS)
def test_a_measurement_is_not_taken_for_an_id(saved, text):
    assert read_data(saved(text)).X.shape[1] == text.splitlines()[0].count(",")


def test_groups_leave_the_features_and_long_ones_stay_apart(saved):
    text = "a,y,Who\n1,0,12345678901234567890\n2,1,12345678901234567891\n"
    data = read_data(saved(text), groups="who")
    assert (data.X.tolist(), data.y.tolist(), len(set(data.groups))) == ([[1], [2]], [0, 1], 2)


def test_later_blocks_keep_their_rows_and_the_decimal_mark(saved, monkeypatch):
    monkeypatch.setattr(delimited, "FEWEST_IN_BULK", 0)
    assert read_data(saved("7\t0\n" * 250 + "1,5\t1\n")).X[-2:].tolist() == [[7], [1.5]]
    with pytest.raises(InputError, match="row 251, column 1: '1,5'"):
        read_data(saved("1.234\t0\n" * 250 + "1,5\t1\n"))
    with pytest.raises(InputError, match="row 251, column 2: '3' stands outside"):
        read_data(saved("1,,0\n" * 250 + "1,3,1\n"))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_NUMBERS"])
def test_size_limits(saved, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 11)
    with pytest.raises(InputError, match="the limit is 11"):
        read_data(saved(CLEAN))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read_data(pipe).X.tolist() == X


DISTANCES = pd.DataFrame([[0, 1, 2], [1, 0, 1], [2, 1, 0]])
NAMED = pd.DataFrame(DISTANCES.values, list("abc"), list("abc"))


@pytest.mark.parametrize("frame", [DISTANCES, NAMED])
@pytest.mark.parametrize(("header", "index"), [(False, False), (True, False), (True, True)])
def test_a_matrix_is_read_without_its_names(saved, frame, header, index):
    matrix = read_matrix(saved(frame.to_csv(header=header, index=index)))
    assert matrix.tolist() == DISTANCES.values.tolist()


@settings(max_examples=150)
@given(
    rows=st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(
                st.floats(allow_nan=False, allow_infinity=False), min_size=width, max_size=width
            ),
            min_size=2,
            max_size=8,
        )
    ),
    classes=st.sampled_from([("a", "b"), ("да", "нет"), ("x, y", 'q"'), (1, -1), ("no 1", "no 2")]),
    separator=st.sampled_from(",;\t| "),
    mark=st.sampled_from(".,"),
    header=st.booleans(),
    title=st.booleans(),
)
def test_what_is_written_is_read_exactly_or_called_ambiguous(
    saved, rows, classes, separator, mark, header, title
):
    labels = [classes[i % 2] for i in range(len(rows))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows([["Results"], []] * title + [[*"abcd"[: len(rows[0])], "kind"]] * header)
    for row, label in zip(rows, labels, strict=True):
        writer.writerow([*(repr(value).replace(".", mark) for value in row), label])
    try:
        data = read_data(saved(text.getvalue()))
    except InputError as error:
        if re.search("two ways|could be data|could separate", str(error)):
            return
        raise
    assert (data.X.tolist(), data.y.tolist()) == (rows, labels)


PIECES = [*'\n\n\n,,;\t |"#:.-0112e\0é', "1:", "qid:", "nan", "id", "label", "1,5", "True", "\r"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join) | st.binary(max_size=40))
def test_any_text_gives_data_or_an_input_error(saved, text):
    path = saved(text)
    try:
        assert np.isfinite(read_matrix(path)).all()
    except InputError as error:
        assert str(error).isprintable()  # noqa: PT017
    try:
        data = read_data(path)
    except InputError:
        return
    assert data.X.shape[0] == len(data.y) > 0
    assert np.isfinite(data.X.max())


def test_a_last_row_with_a_class_of_its_own_is_data(saved):
    text = counted("a,b,y\n", "{v},2,{y}\n", 10) + "25,2,7\n"
    assert read_data(saved(text)).y[-1] == 7
