"""Replacing many files of a folder in one step, which neither a kill nor a power cut can split."""

import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .atomic import require_replaceable

_WORKING_DIRECTORY, _EXCHANGE = -100, 2  # Linux's AT_FDCWD; RENAME_EXCHANGE, or macOS's RENAME_SWAP


def swap_folder(
    folder: Path, arriving: Mapping[Path, Path], leaving: Sequence[Path], scratch: Path
) -> bool:
    """Replace `folder` by a twin that lacks `leaving` and has each value of `arriving` at its key.

    The twin is built from hard links in `scratch`, a subfolder that is lost in the swap. Returns
    False, with nothing changed, if the system or the disk cannot swap folders, or if `folder` is
    shared: it has other subfolders, or more other files than those that leave.
    """
    if sys.platform == "win32":
        return False
    real = folder.resolve()
    twin, beside = scratch / "twin", real.parent / scratch.name
    ours = {*leaving, *arriving, scratch}
    subfolders = {up for path in ours for up in path.parents if folder in up.parents}
    known, folders = ours | subfolders, [folder, *sorted(subfolders)]

    def others(root: Path) -> Iterator[Path]:
        """Yield the rest of what `root` holds, relative to it."""
        for place in filter(Path.is_dir, (root / each.relative_to(folder) for each in folders)):
            names = (path.relative_to(root) for path in place.iterdir())
            yield from [name for name in names if folder / name not in known]

    shutil.rmtree(beside, ignore_errors=True)  # left by a kill
    try:
        staying = {folder / name: folder / name for name in others(folder)}
        if len(staying) > len(leaving) or any(map(Path.is_symlink, [*subfolders, *staying])):
            return False
        for path in filter(os.path.lexists, (*leaving, *arriving)):
            require_replaceable(path)
        for place in folders:
            _make_like(twin / place.relative_to(folder), place)
        for target, source in (staying | dict(arriving)).items():
            os.link(source, twin / target.relative_to(folder))  # which refuses a folder
        for place in folders:
            _flush(twin / place.relative_to(folder))
        twin.replace(beside)
        _exchange_folders(beside, real)
    except BaseException as error:
        shutil.rmtree(beside, ignore_errors=True)
        if isinstance(error, OSError):
            return False
        raise
    for name in others(beside):  # another program may have written here since the twin was built
        (beside / name).replace(real / name)
    shutil.rmtree(beside, ignore_errors=True)
    return True


def _make_like(twin: Path, original: Path) -> None:
    """Create a folder with the permissions of `original`, if that exists. Raises OSError."""
    twin.mkdir()
    if os.path.lexists(original):
        made, wanted = twin.stat(), original.stat()
        if not original.is_dir() or (made.st_uid, made.st_gid) != (wanted.st_uid, wanted.st_gid):
            raise OSError(errno.EPERM, "the twin would have another owner")
        shutil.copystat(original, twin)


def _flush(folder: Path) -> None:
    """Wait until the folder's list of names is on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _exchange_folders(first: Path, second: Path) -> None:
    """Give each folder the other's name in one system call, which Python does not offer."""
    system, one, other = ctypes.CDLL(None, use_errno=True), bytes(first), bytes(second)
    if hasattr(system, "renameat2"):
        failed = system.renameat2(_WORKING_DIRECTORY, one, _WORKING_DIRECTORY, other, _EXCHANGE)
    else:
        failed = not hasattr(system, "renamex_np") or system.renamex_np(one, other, _EXCHANGE)
    if failed:
        raise OSError(ctypes.get_errno(), "the folders cannot be exchanged")
