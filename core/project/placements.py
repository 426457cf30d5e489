"""The file that remembers whether each image is for training, validation or testing."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from ..errors import Cancelled, InputError, Stop, never
from ..io.datasets.split import DatasetSplit, Placement, follow_renames, subfolder_side
from ..io.listing import absolute, relative_name
from .digest import file_digest
from .folder import Folder
from .places import newest_copy, write_for

_FILE_NAME = "scribblecut-split.json"


def current_placements(folder: Folder, cancelled: Stop, *, draws: bool) -> dict[str, Placement]:
    """Return the placements of the folder's images by their names, following any renames.

    They are saved for the next export. A folder that has none gets them only if `draws` is true,
    which says that this export assigns sides by chance: otherwise there is nothing to remember.
    """
    known = _read(folder.classes.folder)
    if not known and not draws:
        return {}
    digests = _digests(folder, filter(folder.may_have_work, folder.images), cancelled)
    if (placements := follow_renames(known, digests)) != known:
        _write(folder.classes.folder, placements)
    prefix = _prefix(folder)
    return {
        name.removeprefix(prefix): msgspec.structs.replace(
            placements[name], first_name=placements[name].first_name.removeprefix(prefix)
        )
        for name in digests
    }


def add_sides(folder: Folder, sides: Mapping[Path, str]) -> None:
    """Remember the `sides` that images were imported with, unless their subfolders show them."""
    known, prefix = _read(folder.classes.folder), _prefix(folder)
    new = {prefix + folder.name_of(image): side for image, side in sides.items()}
    shown = all(side == subfolder_side(name.removeprefix(prefix)) for name, side in new.items())
    if not new or (shown and not known):
        return
    # Renames are followed first, in case a new image has taken the old name of another.
    images = {*sides, *filter(folder.may_have_work, folder.images)}
    digests = _digests(folder, sorted(images), never)
    placements = follow_renames(known, digests)
    for name, side in new.items():
        placements[name] = Placement(
            name, msgspec.convert(side, DatasetSplit), digests.get(name, "")
        )
    folder.classes.add_all([])  # writes the class list, by which a subfolder finds this folder
    _write(folder.classes.folder, placements)


def _prefix(folder: Folder) -> str:
    """Return what the folder's names begin with in the file, which may lie in a folder above."""
    return f"{relative_name(absolute(folder.path), folder.classes.folder)}/".removeprefix("/")


def _digests(folder: Folder, images: Iterable[Path], cancelled: Stop) -> dict[str, str]:
    """Return the digest of each image that can be read, by its name in the file."""
    prefix, digests = _prefix(folder), {}
    for image in images:
        if cancelled():
            raise Cancelled
        with suppress(InputError):
            digests[prefix + folder.name_of(image)] = file_digest(image)
    return digests


def _read(home: Path) -> dict[str, Placement]:
    """Read the placements that are saved in the folder `home`, which may have none."""
    if (path := newest_copy(home, _FILE_NAME)) is None:
        return {}
    try:
        # Unlike msgspec's decoder, the standard one takes names that are not UTF-8.
        entries = msgspec.convert(
            json.loads(path.read_bytes()), dict[str, Placement | DatasetSplit]
        )
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: the split cannot be read ({error})") from error
    # Files that release 2.0.0 saved hold only the side.
    return {n: e if isinstance(e, Placement) else Placement(n, e) for n, e in entries.items()}


def _write(home: Path, placements: Mapping[str, Placement]) -> None:
    text = json.dumps(msgspec.to_builtins(placements), indent=1)
    write_for(home, _FILE_NAME, f"{text}\n".encode())
