"""An export is written apart, and then takes the place of the earlier one in a single step."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...errors import InputError
from ..atomic import exchange, make_folder, naming_failures, scratch_name
from ..listing import IMAGE_SUFFIXES, file_identity
from .record import Origin, checksum

_ADVICE = "move it away, or export somewhere else"


class Staging:
    """`files` holds where each file waits, by its name within the export."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.files: dict[str, Path] = {}

    def write(self, name: str, data: bytes) -> None:
        """`name` is relative to the output folder, with forward slashes."""
        with self.open(name) as file:
            file.write(data)

    def open(self, name: str) -> BinaryIO:
        self.files[name] = self._root / secrets.token_hex(8)  # short, for Windows' limit on paths
        return self.files[name].open("xb")

    def rename(self, old: str, new: str) -> None:
        self.files[new] = self.files.pop(old)

    @contextmanager
    def part(self) -> Iterator["Staging"]:
        """For the files of one image, which join the export only if the block succeeds."""
        part = Staging(self._root)
        yield part
        self.files.update(part.files)


@contextmanager
def staged(
    out: Path, origin: Origin, has_work: Callable[[Path], bool], *, confirmed: bool = False
) -> Iterator[Staging]:
    """If the block succeeds, its files replace the earlier exports of `origin` in `out`.

    Any other file in the way raises InputError, unless the user has `confirmed` its loss. So does
    a picture that `has_work` saved on it. After any failure, `out` is as it was.
    """
    made: list[Path] = []
    root = out / scratch_name()
    staging = Staging(root)
    try:
        _make_folder(out, made)
        with naming_failures(out):
            root.mkdir()  # not mkdtemp: on Windows it can hang, and its files stay private
            yield staging
            if not staging.files:
                return
            _refuse_sources([out / name for name in staging.files], origin)
            leaving = [] if confirmed else _record(staging, out, origin, has_work)
        for folder in {(out / name).parent for name in staging.files}:
            _make_folder(folder, made)
        exchange({out / name: path for name, path in staging.files.items()}, leaving)
        emptied = {up for path in leaving for up in path.parents if out in up.parents}
        made += sorted(emptied)
    finally:
        with suppress(OSError):
            for path in root.iterdir():
                path.unlink()
        for folder in (root, *reversed(made)):
            with suppress(OSError):
                folder.rmdir()  # only if it is empty


def _record(
    staging: Staging, out: Path, origin: Origin, has_work: Callable[[Path], bool]
) -> list[Path]:
    """Add the export's record, and return the files that are to go.

    The old record goes last and the new one comes first, so even a killed export can be repeated.
    """
    new = {name: checksum(path) for name, path in sorted(staging.files.items())}
    earlier = origin.earlier(out)
    old = {
        name: wanted
        for record in earlier.values()
        for name, wanted in record.files.items()
        if os.path.lexists(out / name)
    }
    for name, wanted in old.items():
        path = out / name
        with naming_failures(path):
            if not path.is_file() or checksum(path) != wanted:
                raise InputError(f"{path}: it has been changed since it was exported; {_ADVICE}")
        if new.get(name) != wanted and has_work(path):
            raise InputError(f"{path}: it has saved work of its own; {_ADVICE}")
    folded = {name.casefold(): out / name for name in old}
    for name in sorted(new.keys() - old.keys(), key=lambda name: (name.count("/"), name)):
        path, twin = out / name, folded.get(name.casefold())
        # Where case does not count, a renamed image's earlier file answers to both names.
        if os.path.lexists(path) and not (twin and file_identity(twin) == file_identity(path)):
            source = origin.only or origin.folder
            raise InputError(f"{path}: it is not from an earlier export of {source}; {_ADVICE}")
    name, data = origin.record(out, new)
    staging.write(name, data)
    staging.files = {name: staging.files[name]} | staging.files
    return [*(out / name for name in old), *earlier]


def _make_folder(folder: Path, made: list[Path]) -> None:
    made += [path for path in (*reversed(folder.parents), folder) if not os.path.lexists(path)]
    make_folder(folder)


def _refuse_sources(targets: list[Path], origin: Origin) -> None:
    folders = {origin.folder, *(image.parent for image in origin.images)}
    taken = {file_identity(path) for path in (*folders, *origin.images)} - {None}
    for target in targets:
        is_image = target.suffix.lower() in IMAGE_SUFFIXES
        if is_image and {file_identity(target), file_identity(target.parent)} & taken:
            raise InputError(
                f"{target}: the export would overwrite or mix with the source images; "
                "choose another output folder"
            )
