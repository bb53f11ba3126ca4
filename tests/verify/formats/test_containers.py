"""A file gives the same rows however it is packed, encoded or stored, or is refused by name."""

import bz2
import gzip
import io
import lzma
import pickle
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from svm_verify.auditing.expected import reasons_of
from svm_verify.core.errors import InputError
from svm_verify.formats import limits
from svm_verify.formats.data import read_data, read_matrix, read_weights

# More rows than decide the layout, so that the later ones are read in blocks.
ROW = np.arange(130)
FRAME = pd.DataFrame({"a": ROW % 7 / 4, "b c": ROW % 5 - 2, "kind": np.where(ROW % 2, "é", "x y")})
X, Y = FRAME[["a", "b c"]].values.tolist(), FRAME["kind"].tolist()
CSV = FRAME.to_csv(index=False)
ARFF_HEAD = (
    "% Birds\n\n@RELATION two words\n@attribute\ta\tinteger\n@ATTRIBUTE 'b c' real % in cm\n"
    "@attribute kind { é, 'x y'}\n\n@data\n"
)
ARFF = ARFF_HEAD + "".join(f"{a}, {b},'{y}'\n" for (a, b), y in zip(X, Y, strict=True))
SPARSE_ARFF = ARFF_HEAD + "".join(
    f"{{0 {a}" + f", 1 {b}" * bool(b) + f", 2 '{y}'" * (y != "é") + "}\n"
    for (a, b), y in zip(X, Y, strict=True)
)


def written(write, *arguments, **keywords):
    write(stream := io.BytesIO(), *arguments, **keywords)
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("rows.csv"))


PACKINGS = {
    "plain": bytes,
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda content: zipped(
        {"d/": "", "d/rows": content, "__MACOSX/._rows": "", "README": ""}
    ),
    "gz in a zip": lambda content: zipped({"rows.gz": gzip.compress(content)}),
}
TABLES = {
    "csv": CSV.encode(),
    "utf-16 le": ("\ufeff" + CSV.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16 be": ("\ufeff" + CSV).encode("utf-16-be"),
    "arff": ARFF.encode(),
    "sparse arff": SPARSE_ARFF.encode(),
    "parquet": written(FRAME.to_parquet),
    "parquet with an index": written(FRAME.set_axis(ROW % 9).to_parquet),
    "parquet with a named index": written(FRAME.set_axis(ROW % 9).rename_axis("day").to_parquet),
    "parquet with other types": written(FRAME.astype({"a": "f4", "kind": "category"}).to_parquet),
    "feather": written(FRAME.to_feather),
    "npy": written(np.save, FRAME.to_records(index=False, column_dtypes={"kind": "U3"})),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("containers")

    def save(content, name="file"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return save


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
@pytest.mark.parametrize("content", TABLES.values(), ids=TABLES)
def test_the_same_table_in_every_format(saved, content, pack):
    data = read_data(saved(pack(content)))
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, ("a", "b c"))


@pytest.mark.parametrize("name", ["rows.gz", "rows.xls", "rows.npz"])
@pytest.mark.parametrize("pack", [bytes, bz2.compress])
def test_the_content_goes_before_the_name(saved, pack, name):
    assert read_data(saved(pack(b"1 2:5\n-1 1:3\n"), name)).X.toarray().tolist() == [[0, 5], [3, 0]]


def test_an_npy_table_ends_in_its_label(saved):
    data = read_data(saved(written(np.save, np.c_[X, ROW % 3])))
    assert (data.X.tolist(), repr(data.y.tolist())) == (X, repr((ROW % 3).tolist()))


WEIGHTS = pd.Series([0.5, 2, 1.25], name="sample weight")


@pytest.mark.parametrize(
    "content",
    [
        "0.5\n2\n1.25\n",
        "0.5,2,1.25",
        "w,\n0.5,\n2,\n1.25,\n",
        "0,5\n2\n1,25\n",
        "Weights of the rows\n\n0.5\n2\n1.25\n",
        '"x"\n"1" 0.5\n"2" 2\n"3" 1.25\n',
        WEIGHTS.to_csv(),
        WEIGHTS.rename(None).to_csv(),
        WEIGHTS.to_csv(index=False, sep=";", decimal=","),
        gzip.compress(WEIGHTS.to_csv(index=False).encode("utf-16")),
        written(np.save, WEIGHTS.values),
        written(WEIGHTS.to_frame().to_parquet),
    ],
    ids=range(12),
)
def test_weights_however_they_are_saved(saved, content):
    assert read_weights(saved(content)).tolist() == WEIGHTS.tolist()


def test_two_columns_are_no_weights(saved):
    with pytest.raises(InputError, match="it has 2 columns: save the weights alone"):
        read_weights(saved("7,1\n9,2\n"))


def test_gram_matrices_and_expected_failures_use_the_same_reader(saved):
    gram = pd.DataFrame([[2.0, 1], [1, 2]], ["p", "q"], ["p", "q"])
    for content in (written(gram.to_parquet), lzma.compress(gram.to_csv().encode("utf-16"))):
        assert read_matrix(saved(content)).tolist() == gram.values.tolist()
    assert reasons_of(saved(gzip.compress("rbf: à faire\r\n".encode("utf-16")))) == {
        "rbf": "à faire"
    }


GAP = FRAME.assign(a=FRAME["a"].where(ROW != 120))
REFUSED = {
    "it is a pickle": pickle.dumps(X),
    "it is a MATLAB file": written(savemat, {"X": X}),
    "it is an HDF5 file": b"\x89HDF\r\n\x1a\n" + bytes(9),
    "it is an R data file": gzip.compress(b"RDX3\nX\n\0\0\0\3"),
    "it is a Stata file": written(FRAME[["a"]].to_stata),
    "obsolete version 1": b"FEA1" + bytes(9),
    "it is a tar file": written(tarred),
    "it is a png file": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "it is JSON": FRAME.to_json(orient="records"),
    "it is a web page": "<!DOCTYPE html>\n<p>404",
    "it is a Word document": zipped({"word/document.xml": ""}),
    "it is a binary file": bytes(range(256)),
    "a zip that holds 'train', 'test'": zipped({"train": CSV, "test": CSV}),
    "it cannot be unpacked": gzip.compress(CSV.encode())[:-9],
    "packed more than 3 times": gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"1")))),
    "cannot be read as a Parquet file": TABLES["parquet"][:-9],
    r"row 121, column 1 \('a'\): 'nan' stands for a missing": written(GAP.to_parquet),
    r"row 121, column 3 \('kind'\): 'null' stands": written(
        FRAME.assign(kind=FRAME["kind"].where(ROW != 120)).to_feather
    ),
    r"column 1 \('a'\) holds text": written(FRAME.assign(a=pd.to_datetime(ROW)).to_parquet),
    r"row 139, column 1 \('a'\): '\?' stands for a missing": ARFF + "?,1,é\n",
    "line 139: a value is not among": ARFF + "1,1,z\n",
    "line 139: it must have one value for each": ARFF + "1,é\n",
    "line 6: an attribute must be": ARFF.replace("}", ""),
    "not of shape": written(np.save, np.ones((2, 2, 2))),
}


@pytest.mark.parametrize(("message", "content"), REFUSED.items(), ids=range(len(REFUSED)))
def test_a_refusal_says_what_the_file_is(saved, message, content):
    with pytest.raises(InputError, match=message):
        read_data(saved(content))


@pytest.mark.parametrize("packing", sorted(PACKINGS.keys() - {"plain"}))
def test_the_size_limit_holds_after_unpacking(saved, monkeypatch, packing):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match=r"it unpacks to .* the limit is 10,000"):
        read_data(saved(PACKINGS[packing](b"1,0\n" * 10_000)))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_NUMBERS"])
@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_the_size_limits_hold_inside_columnar_files(saved, monkeypatch, write, limit):
    path = saved(written(getattr(pd.DataFrame(np.ones((9000, 2)), columns=[*"ay"]), write)))
    monkeypatch.setattr(limits, limit, 10_000)
    with pytest.raises(InputError, match=r"(it unpacks to|it makes 18,000).* the limit is 10,000"):
        read_data(path)


def as_arff(frame):
    kinds = ",".join(map(repr, sorted(set(frame["label"]))))
    lines = ["@relation r", *(f"@attribute {name} numeric" for name in frame.columns[:-1])]
    lines += [f"@attribute label {{{kinds}}}", "@data"]
    return "\n".join([*lines, *(",".join(map(repr, row)) for row in frame.values.tolist())])


WRITERS = {
    "csv": lambda frame: frame.to_csv(index=False).encode(),
    "utf-16": lambda frame: frame.to_csv(index=False, sep="\t").encode("utf-16"),
    "arff": lambda frame: as_arff(frame).encode(),
    "parquet": lambda frame: written(frame.to_parquet),
    "feather": lambda frame: written(frame.to_feather),
    "npy": lambda frame: written(
        np.save, frame.to_records(index=False, column_dtypes={"label": "U9"})
    ),
}
NAMES = st.text("ab é日,;'\"%{}\\#@?", max_size=5).map("k{}z".format)


@given(
    st.sampled_from(list(WRITERS)),
    st.sampled_from(list(PACKINGS)),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6),
    st.lists(NAMES, min_size=2, max_size=3, unique_by=lambda name: name.replace(" ", "")),
    st.sampled_from([6, 99, 100, 101, 250]),
    st.integers(1, 3),
)
def test_any_table_reads_back(saved, writer, packing, numbers, names, count, width):
    rows, labels = np.resize(numbers, (count, width)), np.resize(names, count).tolist()
    frame = pd.DataFrame(rows).add_prefix("x").assign(label=labels)
    data = read_data(saved(PACKINGS[packing](WRITERS[writer](frame))))
    assert (data.X.tolist(), data.y.tolist()) == (rows.tolist(), labels)


CHECKSUMMED = [
    *(PACKINGS[packing](TABLES["csv"]) for packing in sorted(PACKINGS.keys() - {"plain"})),
    written(FRAME.to_parquet, write_page_checksum=True),
]


@given(st.integers(0, len(CHECKSUMMED) - 1), st.randoms(use_true_random=False), st.booleans())
def test_a_damaged_file_with_checksums_gives_its_rows_or_an_input_error(saved, which, random, cut):
    content = bytearray(CHECKSUMMED[which])
    place = random.randrange(len(content))
    content[place] ^= random.randrange(1, 256)
    with suppress(InputError):
        data = read_data(saved(bytes(content[:place] if cut else content)))
        assert (data.X.tolist(), data.y.tolist()) == (X, Y)


SOUND = [*TABLES.values(), *(pack(TABLES["csv"]) for pack in PACKINGS.values())]


@settings(max_examples=200)
@given(st.integers(0, len(SOUND) - 1), st.randoms(use_true_random=False), st.booleans())
def test_a_damaged_file_gives_finite_rows_or_an_input_error(saved, which, random, cut):
    content = bytearray(SOUND[which])
    place = random.randrange(len(content))
    content[place] ^= random.randrange(1, 256)
    try:
        data = read_data(saved(bytes(content[:place] if cut else content)))
    except InputError:
        return
    assert np.isfinite(data.X).all()
    assert len(data.X) == len(data.y)
