import errno
from pathlib import Path

import pytest

from scribblecut.core.errors import InputError
from scribblecut.core.io import atomic


def test_files_written_together_are_all_kept_if_one_is_locked(tmp_path, monkeypatch):
    files, replace = [tmp_path / name for name in "abc"], Path.replace
    for path in files:
        path.write_text("old")

    def locked(source, target):
        if files[1] in (source, target):
            raise PermissionError(errno.EACCES, "locked")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(InputError, match="b: cannot be written"):
        atomic.write_together(dict.fromkeys(files, b"new"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * 3


@pytest.mark.parametrize("code", [errno.ENOENT, errno.EINVAL])
def test_what_windows_says_of_a_long_path_is_put_right(tmp_path, monkeypatch, code):
    def refuse(source, target):
        raise OSError(code, "not found", str(source), None, str(target))

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(InputError, match="too long") as caught:
        atomic.write_bytes(tmp_path / ("x" * 250), b"")
    assert caught.value.__cause__.errno == errno.ENAMETOOLONG
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_not_called_too_long(tmp_path):
    with pytest.raises(InputError) as caught:
        atomic.write_bytes(tmp_path / ("x" * 250) / "a", b"")
    assert caught.value.__cause__.errno == errno.ENOENT
