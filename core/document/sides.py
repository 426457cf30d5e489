"""The file that says on which side of its split each imported image was."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from ..errors import InputError
from ..io.datasets.split import side_of
from .places import newest_copy, write_for

_FILE_NAME = "scribblecut-split.json"


def read_sides(folder: Path) -> dict[str, str]:
    """By each image's name in the folder."""
    if (path := newest_copy(folder, _FILE_NAME)) is None:
        return {}
    try:
        text = path.read_text("utf-8-sig")
        return dict(msgspec.json.decode(text, type=dict[str, Literal["train", "val", "test"]]))
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: the split cannot be read ({error})") from error


def add_sides(folder: Path, sides: Mapping[str, str]) -> None:
    """Nothing is written where the images' subfolders say it all."""
    known = read_sides(folder)
    if known or any(side != side_of(name.split("/")[:-1]) for name, side in sides.items()):
        write_for(folder, _FILE_NAME, f"{json.dumps(known | dict(sides), indent=1)}\n".encode())
