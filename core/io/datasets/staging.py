"""An export is written apart, and then takes the place of the earlier one."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...errors import InputError
from ..atomic import exchange, make_folder, naming_failures
from ..folder_swap import swap_folder
from ..listing import IMAGE_SUFFIXES, file_identity
from .record import ExportSource, HasWork, checksum


class Staging:
    """The files of an export, which wait in a hidden folder until all of them are written.

    `files` maps each file's name within the export to the place where it waits.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self.files: dict[str, Path] = {}

    def write(self, name: str, data: bytes) -> None:
        """Add a file. `name` is relative to the output folder, with forward slashes."""
        with self.open(name) as file:
            file.write(data)

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """Add a file that is written piece by piece. It is on the disk once the block ends."""
        self.files[name] = self._root / secrets.token_hex(8)  # short, for Windows' limit on paths
        with self.files[name].open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())

    def rename(self, old: str, new: str) -> None:
        self.files[new] = self.files.pop(old)

    @contextmanager
    def part(self) -> Iterator["Staging"]:
        """Collect the files of one image, which join the export only if the block succeeds."""
        part = Staging(self._root)
        yield part
        self.files.update(part.files)


@contextmanager
def staged(
    out: Path, origin: ExportSource, has_work: HasWork, *, confirmed: bool = False
) -> Iterator[Staging]:
    """Collect files that replace the earlier exports of `origin` in `out`, if the block succeeds.

    Any other file in the way raises InputError, unless the user has `confirmed` its loss. So does
    a picture that `has_work` saved on it. After any failure, `out` is as it was.
    """
    # The same export always uses the same name, so it clears away what a killed run has left.
    root = out / origin.scratch_name(out)
    staging, maybe_empty = Staging(root), list[Path]()
    try:
        _make_folder(out, maybe_empty)
        with naming_failures(out):
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir()  # not mkdtemp: on Windows it can hang, and its files stay private
            yield staging
            if not staging.files:
                return
            _refuse_sources([out / name for name in staging.files], origin)
            leaving = [] if confirmed else _add_record(staging, out, origin, has_work)
        arriving = {out / name: path for name, path in staging.files.items()}
        if _is_in_use(out, origin) or not swap_folder(out, arriving, leaving, root):
            for folder in {path.parent for path in arriving}:
                _make_folder(folder, maybe_empty)
            exchange(arriving, leaving, aside=root)
        maybe_empty += sorted({up for path in leaving for up in path.parents if out in up.parents})
    finally:
        shutil.rmtree(root, ignore_errors=True)
        for folder in reversed(maybe_empty):
            with suppress(OSError):
                folder.rmdir()  # only if it is empty


def _add_record(
    staging: Staging, out: Path, origin: ExportSource, has_work: HasWork
) -> Sequence[Path]:
    """Add the export's record to `staging`, and return the files that the export replaces.

    The record arrives first, so that even a killed export is known as ours and can be repeated.
    """
    checksums = {name: checksum(path) for name, path in staging.files.items()}
    leaving = origin.superseded(out, checksums, has_work)
    name, data = origin.record(out, checksums)
    staging.write(name, data)
    staging.files = {name: staging.files[name]} | staging.files
    return leaving


def _is_in_use(out: Path, origin: ExportSource) -> bool:
    """Tell whether `out` holds the source or the working directory, and so cannot be swapped."""
    places = [origin.folder.resolve()]
    with suppress(OSError):  # the working directory may have been deleted
        places.append(Path.cwd())
    return any(place.is_relative_to(out.resolve()) for place in places)


def _make_folder(folder: Path, made: list[Path]) -> None:
    """Create `folder` and those above it, and add the ones that were missing to `made`."""
    made += [path for path in (*reversed(folder.parents), folder) if not os.path.lexists(path)]
    make_folder(folder)


def _refuse_sources(targets: list[Path], origin: ExportSource) -> None:
    """Raise InputError if a picture would land on or beside the images that are exported."""
    folders = {origin.folder, *(image.parent for image in origin.images)}
    taken = {file_identity(path) for path in (*folders, *origin.images)} - {None}
    for target in targets:
        is_image = target.suffix.lower() in IMAGE_SUFFIXES
        if is_image and {file_identity(target), file_identity(target.parent)} & taken:
            raise InputError(
                f"{target}: the export would overwrite or mix with the source images; "
                "choose another output folder"
            )
