"""Writing files whole or not at all."""

import errno
import os
import secrets
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from .listing import file_identity

# On Windows a rename fails while a virus scanner or an indexer has the target open for a moment.
_RENAME_PAUSES = (0.02, 0.05, 0.1, 0.3, 0.5) if sys.platform == "win32" else ()
_WINDOWS_LONGEST = 247  # characters in a folder's path; a file's may have 12 more


@contextmanager
def atomic_write(
    path: Path, *, durable: bool = False, last_check: Callable[[], None] = lambda: None
) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` if the block succeeds.

    `durable` also waits for the disk, so that the file survives a power cut. `last_check` runs
    just before the rename, and may raise. Failure raises InputError, whose cause is the OSError.
    """
    with _temporary(path) as (temporary, target):
        with temporary.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _copy_mode(target, temporary)
        last_check()
        _rename(temporary, target)


def write_bytes(path: Path, data: bytes, *, durable: bool = False) -> None:
    """Write `data` to `path` whole or not at all. See `atomic_write`."""
    with atomic_write(path, durable=durable) as file:
        file.write(data)


def write_together(files: Mapping[Path, bytes], leaving: Sequence[Path] = ()) -> None:
    """Write all of `files` and delete those in `leaving`, or else change nothing."""
    with ExitStack() as stack:
        arriving = {}
        for path, data in files.items():
            temporary, target = stack.enter_context(_temporary(path))
            temporary.write_bytes(data)
            _copy_mode(target, temporary)
            arriving[target] = temporary
        exchange(arriving, leaving)


def exchange(
    arriving: Mapping[Path, Path], leaving: Sequence[Path] = (), aside: Path | None = None
) -> None:
    """Delete `leaving`, and move each value of `arriving` to its key, or else change nothing.

    Old files step aside in order, into the folder `aside` or else within their own, and are
    deleted once every new one is in place. So even after a kill, old and new files never mix.
    """
    moved: list[tuple[Path, Path]] = []
    try:
        for path in (*leaving, *arriving):
            if os.path.lexists(path):
                with naming_failures(path):
                    require_replaceable(path)
                    if leaving or len(arriving) > 1:  # one file alone is replaced by its rename
                        moved.append((path, (aside or path.parent) / scratch_name()))
                        _rename(*moved[-1])
        old = [path for _, path in moved]
        for target, source in arriving.items():
            with naming_failures(target):
                if not os.path.lexists(target):
                    moved.append((source, target))
                _rename(source, target)
    except BaseException:
        for before, after in reversed(moved):
            with suppress(OSError):
                _rename(after, before)
        raise
    for path in old:
        with suppress(OSError):
            path.unlink()


def make_folder(folder: Path) -> None:
    """Create `folder` and any that are missing above it. Raises InputError."""
    with naming_failures(folder, "created"):
        folder.mkdir(parents=True, exist_ok=True)


def scratch_name(token: str = "") -> str:
    """Return a hidden name for a temporary file or folder, which is random without a `token`."""
    return f".scribblecut-{token or secrets.token_hex(6)}.tmp"


@contextmanager
def naming_failures(path: Path, verb: str = "written") -> Iterator[None]:
    """Turn an OSError into an InputError that names `path`, and has the OSError as its cause."""
    try:
        yield
    except OSError as error:
        cause = error
        if _is_too_long(error):
            cause = OSError(errno.ENAMETOOLONG, "the path is too long", error.filename)
        raise InputError(f"{path}: cannot be {verb} ({cause.strerror or cause})") from cause


def refuse_overwriting(target: Path, sources: Iterable[Path | None]) -> None:
    """Raise if `target` is one of `sources`, under any name or link."""
    identity = file_identity(target)
    if identity and any(source and file_identity(source) == identity for source in sources):
        raise InputError(f"{target}: this is an input file; choose another name for the output")


def require_suffix(path: Path, kind: str, suffixes: tuple[str, ...]) -> None:
    """Raise InputError unless `path`, an output of this `kind`, ends in one of `suffixes`."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: the name of the {kind} must end in {' or '.join(suffixes)}")


@contextmanager
def _temporary(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yield a free name, and beside it the file that `path` leads to through any links."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(scratch_name())
    try:
        with naming_failures(path):
            if target.exists() and not target.is_file():
                raise InputError(f"{path}: cannot be written (it is a folder or a device)")
            yield temporary, target
    finally:
        with suppress(OSError):
            temporary.unlink()


def _copy_mode(target: Path, temporary: Path) -> None:
    with suppress(OSError):
        shutil.copymode(target, temporary)


def require_replaceable(path: Path) -> None:
    """Raise unless the existing `path` is an ordinary file that is not read-only."""
    if not path.is_file():
        raise InputError(f"{path}: cannot be written (it is a folder or a device)")
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")


def _is_too_long(error: OSError) -> bool:
    """Tell whether a path was too long for Windows, which then calls it missing or invalid."""
    names = [name for name in (error.filename, error.filename2) if isinstance(name, str | Path)]
    return error.errno in (errno.ENOENT, errno.EINVAL) and any(
        len(str(path)) > _WINDOWS_LONGEST and os.path.lexists(path.parent)
        for path in (Path(name).absolute() for name in names)
    )


def _rename(source: Path, target: Path) -> None:
    """Move `source` over `target`, waiting out Windows' brief locks and crossing disks."""
    for pause in _RENAME_PAUSES:
        try:
            source.replace(target)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a folder of the export may be a link to another disk
            raise
        shutil.move(source, target)
