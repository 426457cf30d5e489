"""The file that says on which side of its split each imported image was."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from ..errors import InputError
from ..io.datasets.split import side_of
from ..io.listing import absolute, relative_name
from .folder import Folder
from .places import newest_copy, write_for

_FILE_NAME = "scribblecut-split.json"


def read_sides(folder: Folder) -> dict[str, str]:
    """By each image's name in `folder`."""
    prefix, known = _prefix(folder), _read(folder.classes.folder)
    return {name[len(prefix) :]: side for name, side in known.items() if name.startswith(prefix)}


def add_sides(folder: Folder, sides: Mapping[Path, str]) -> None:
    """Nothing is written where the images' subfolders say it all."""
    home, prefix = folder.classes.folder, _prefix(folder)
    known, new = _read(home), {folder.name_of(image): side for image, side in sides.items()}
    if known or any(side != side_of(name.split("/")[:-1]) for name, side in new.items()):
        known |= {prefix + name: side for name, side in new.items()}
        folder.classes.add_all([])  # writes the list, by which a subfolder finds its way here
        write_for(home, _FILE_NAME, f"{json.dumps(known, indent=1)}\n".encode())


def _prefix(folder: Folder) -> str:
    """The file lies beside the class list, which may be in a folder above."""
    return f"{relative_name(absolute(folder.path), folder.classes.folder)}/".removeprefix("/")


def _read(home: Path) -> dict[str, str]:
    if (path := newest_copy(home, _FILE_NAME)) is None:
        return {}
    try:
        text = path.read_text("utf-8-sig")
        return dict(msgspec.convert(json.loads(text), dict[str, Literal["train", "val", "test"]]))
    except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: the split cannot be read ({error})") from error
