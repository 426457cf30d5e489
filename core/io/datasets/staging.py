"""An export is written apart and moved into place at the end, so a failed one leaves nothing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ...errors import InputError
from ..atomic import make_folder
from ..listing import IMAGE_SUFFIXES


class Staging:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.names: list[str] = []

    def write(self, name: str, data: bytes) -> None:
        """`name` is relative to the output folder, with forward slashes."""
        with self.open(name) as file:
            file.write(data)

    def open(self, name: str) -> BinaryIO:
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.names.append(name)
        return path.open("wb")

    @contextmanager
    def part(self) -> Iterator["Staging"]:
        """For the files of one image, which join the export only if the block succeeds."""
        part = Staging(self._root)
        yield part
        self.names.extend(part.names)


@contextmanager
def staged(out: Path, sources: list[Path]) -> Iterator[Staging]:
    """Moves the files into `out` if the block succeeds and none would land among `sources`."""
    existed = out.exists()
    make_folder(out)
    try:
        root = Path(tempfile.mkdtemp(prefix=".scribblecut-", dir=out))
        try:
            staging = Staging(root)
            yield staging
            _refuse_sources([out / name for name in staging.names], sources)
            for folder in {(out / name).parent for name in staging.names}:
                make_folder(folder)
            for name in staging.names:
                shutil.move(root / name, out / name)
        finally:
            shutil.rmtree(root, ignore_errors=True)
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror or error})") from error
    finally:
        if not existed:
            with suppress(OSError):
                out.rmdir()  # only if it is empty


def _refuse_sources(targets: list[Path], sources: list[Path]) -> None:
    taken = {_identity(path) for path in {*sources, *(source.parent for source in sources)}}
    for target in targets:
        is_image = target.suffix.lower() in IMAGE_SUFFIXES
        if is_image and ({_identity(target), _identity(target.parent)} - {None}) & taken:
            raise InputError(
                f"{target}: the export would overwrite or mix with the source images; "
                "choose another output folder"
            )
        if target.is_dir():
            raise InputError(f"{target}: cannot be written (it is a folder)")


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for all names of one file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
