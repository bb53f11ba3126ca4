import os

import pytest

from svm_verify.core.errors import InputError
from svm_verify.formats.files import write_atomically


def test_it_makes_the_folder_and_writes_utf8(tmp_path):
    write_atomically(tmp_path / "new" / "file", "β\n")
    assert [path.read_bytes() for path in (tmp_path / "new").iterdir()] == ["β\n".encode()]


def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    (tmp_path / "file").write_text("old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(tmp_path / "file", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_links_and_permissions_survive(tmp_path):
    (tmp_path / "file").touch(mode=0o600)
    (tmp_path / "link").symlink_to("file")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "file").read_text() == "new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


def test_a_folder_is_bad_input(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write_atomically(tmp_path, "text")
