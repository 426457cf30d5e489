"""Writing a file whole or not at all."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError

# On Windows a rename fails while a virus scanner or an indexer has the target open for a moment.
_RENAME_PAUSES = (0.02, 0.05, 0.1, 0.3, 0.5) if sys.platform == "win32" else ()


@contextmanager
def atomic_write(
    path: Path, *, durable: bool = False, last_check: Callable[[], None] = lambda: None
) -> Iterator[BinaryIO]:
    """A temporary file that takes the place of `path` if the block succeeds.

    `durable` also waits for the disk, so that the file survives a power cut. `last_check` runs
    just before the rename, and may raise. Failure raises InputError, whose cause is the OSError.
    """
    target = Path(os.path.realpath(path))  # writes through a link, and does not replace it
    temporary = target.with_name(f".scribblecut-{secrets.token_hex(6)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: cannot be written (it is a folder or a device)")
        with temporary.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(target, temporary)
        last_check()
        _rename(temporary, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error})") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, data: bytes, *, durable: bool = False) -> None:
    with atomic_write(path, durable=durable) as file:
        file.write(data)


def write_together(files: dict[Path, bytes]) -> None:
    """None takes its place until all have been written."""
    with ExitStack() as stack:
        for path, data in files.items():
            file = stack.enter_context(atomic_write(path))
            file.write(data)
            file.flush()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be created ({error.strerror})") from error


def refuse_overwriting(target: Path, sources: Iterable[Path | None]) -> None:
    """Raise if `target` is one of `sources`, under any name or link."""
    for source in sources:
        if source and target.exists() and source.exists() and target.samefile(source):
            raise InputError(f"{target}: this is an input file; choose another name for the output")


def require_suffix(path: Path, kind: str, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name of the {kind} must end in {' or '.join(suffixes)}")


def _rename(temporary: Path, target: Path) -> None:
    for pause in _RENAME_PAUSES:
        try:
            temporary.replace(target)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    temporary.replace(target)
