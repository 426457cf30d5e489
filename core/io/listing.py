"""The images in a folder, in the order in which people count."""

import os
import re
from pathlib import Path

from ..errors import InputError

IMAGE_SUFFIXES = (
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".mpo", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
)
_NUMBERS = re.compile(r"([0-9]+)")


def list_images(folder: Path) -> list[Path]:
    """Without subfolders and hidden files, such as the `._cat.jpg` that macOS leaves."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if _is_image(entry)]
    except OSError as error:
        raise InputError(f"{folder}: cannot be opened as a folder ({error.strerror})") from error
    return [folder / name for name in sorted(names, key=_natural_order)]


def relative_name(path: Path, folder: Path) -> str:
    """`a.jpg`, or `day1/a.jpg` for a file in a subfolder, with forward slashes on any system."""
    return "/".join(path.parts[len(folder.parts) :])


def _is_image(entry: os.DirEntry[str]) -> bool:
    name = entry.name
    return name.lower().endswith(IMAGE_SUFFIXES) and name[0] != "." and not entry.is_dir()


def _natural_order(name: str) -> tuple[list[str | int], str]:
    parts = _NUMBERS.split(name.rpartition(".")[0].casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
