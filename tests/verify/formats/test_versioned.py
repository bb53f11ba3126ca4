import msgspec
import pytest

from svm_verify.core.errors import InputError
from svm_verify.formats.versioned import read_versioned, versioned_text, write_versioned


class Note(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    rows: list[list[float]]


NOTE = Note('é "[\n 1,  2\n]" \\', [[0.1, -2e-300], []])
TEXT = versioned_text(NOTE, "note", 2)


def read(tmp_path, content):
    (tmp_path / "note.json").write_bytes(content)
    return read_versioned(tmp_path / "note.json", Note, "note", 2)


def test_a_record_survives_with_a_row_to_a_line(tmp_path):
    write_versioned(tmp_path / "note.json", NOTE, "note", 2)
    assert read_versioned(tmp_path / "note.json", Note, "note", 2) == NOTE
    assert "    [0.1, -2e-300]," in TEXT.splitlines()


def test_as_windows_saves_it(tmp_path):
    assert read(tmp_path, TEXT.replace("\n", "\r\n").encode("utf-8-sig")) == NOTE


def test_every_truncation_is_refused(tmp_path):
    content = TEXT.rstrip().encode()
    for length in range(len(content)):
        with pytest.raises(InputError, match="truncated"):
            read(tmp_path, content[:length])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "note", "version": 3, "new": 1}', "newer"),
        ('{"format": "note"}', '"version": 2'),
        ('{"format": "other", "version": 2}', "not a note file"),
        ('{"format": "note", "version": 2, "text": 1}', r"\$.text"),
        ("[]", "not a valid note file"),
        ("[" * 100_000, "truncated"),
    ],
    ids=lambda value: value[:20],
)
def test_other_files_are_refused_with_the_reason(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content.encode())


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_versioned(tmp_path / "absent.json", Note, "note", 2)


@pytest.mark.parametrize(
    "old",
    [
        '"version": 1, "words": "a"',
        '"version": 2, "text": "a"',
        '"version": 3, "text": "a", "rows": []',
    ],
)
def test_an_older_file_goes_through_each_later_migration(tmp_path, old):
    path, text = tmp_path / "note.json", f'{{"format": "note", {old}}}'
    path.write_text(text)
    steps = [lambda first: {"text": first["words"]}, lambda second: {**second, "rows": []}]
    assert read_versioned(path, Note, "note", 3, steps) == Note("a", [])
    assert path.read_text() == text
