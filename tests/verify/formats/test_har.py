import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svm_verify.core.errors import InputError
from svm_verify.formats import limits
from svm_verify.formats.data import read_data

FILES = {
    "features.txt": b"1 tBodyAcc-mean()-X\n2 angle(X,gravityMean)\n",
    "train/X_train.txt": b"  2.5000000e-001 -1.0000000e+000\r\n -5.0e-001  0.0e+000\r\n",
    "train/y_train.txt": b"5\n6\n",
    "train/subject_train.txt": b"1\n3\n",
    "test/X_test.txt": b"  1.0000000e+000  7.5000000e-001\r\n",
    "test/y_test.txt": b"1\n",
    "test/subject_test.txt": b"2\n",
}


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def inner_zip(files):
    members = {f"UCI HAR Dataset/{name}": data for name, data in files.items() if data is not None}
    return zipped(members | {"__MACOSX/UCI HAR Dataset/train/._X_train.txt": b"\0\5"})


def download(folder, inner):
    path = folder / "human+activity+recognition+using+smartphones.zip"
    path.write_bytes(zipped({"UCI HAR Dataset.names": b"", "UCI HAR Dataset.zip": inner}))
    return path


def test_every_stage_of_unpacking_reads_the_same(tmp_path):
    outer = download(tmp_path, inner_zip(FILES))
    once, twice = tmp_path / "once", tmp_path / "twice"
    zipfile.ZipFile(outer).extractall(once)
    zipfile.ZipFile(once / "UCI HAR Dataset.zip").extractall(twice / "UCI HAR Dataset")
    innermost = twice / "UCI HAR Dataset" / "UCI HAR Dataset"
    for source in [outer, once, once / "UCI HAR Dataset.zip", twice, innermost]:
        data = read_data(source, groups="subject")
        assert data.X.tolist() == [[0.25, -1], [-0.5, 0], [1, 0.75]]
        assert (data.y.tolist(), data.groups.tolist()) == ([5, 6, 1], [1, 3, 2])
        assert data.feature_names == ("tBodyAcc-mean()-X", "angle(X,gravityMean)")
    assert read_data(outer).groups is None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"test/y_test.txt": None}, "y_test.txt is missing"),
        ({"train/y_train.txt": b"5\n"}, "X_train.txt has 2 rows, y_train.txt 1"),
        ({"train/X_train.txt": b"1 2\n3"}, "X_train.txt: the number of columns changed"),
        ({"test/X_test.txt": b"1 2 3"}, "X_test.txt must have 2 column"),
        ({"test/X_test.txt": b"1 nan"}, "NaN"),
        ({"test/subject_test.txt": b""}, "subject_test.txt must have 1 column"),
        ({"features.txt": None}, "holds no UCI HAR"),
    ],
)
def test_damage_is_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_data(download(tmp_path, inner_zip(FILES | change)))


def test_an_unknown_group_column_is_refused(tmp_path):
    with pytest.raises(InputError, match="--groups subject"):
        read_data(download(tmp_path, inner_zip(FILES)), groups="person")


def test_a_member_past_the_size_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    path = download(tmp_path, inner_zip(FILES | {"test/X_test.txt": b" " * 20_000}))
    with pytest.raises(InputError, match="has 20,000 bytes"):
        read_data(path)


@given(place=st.floats(0, 1), junk=st.binary(min_size=1, max_size=4))
def test_a_damaged_zip_gives_the_right_rows_or_a_clear_error(tmp_path_factory, place, junk):
    inner = bytearray(inner_zip(FILES))
    start = int(place * len(inner))
    inner[start : start + len(junk)] = junk
    try:
        data = read_data(download(tmp_path_factory.mktemp("har"), bytes(inner)))
    except InputError:
        return
    assert data.X.tolist() == [[0.25, -1], [-0.5, 0], [1, 0.75]]
