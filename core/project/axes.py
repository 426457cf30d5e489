"""The lines of pages that run through a stack, along its slices or through time."""

from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from ..document.work import Along
from ..errors import InputError
from ..io.images.reader import read_header

ALONG = {"slices": "Z", "time": "T", "both": "ZT"}  # the axes of each choice, in turn


class UnnamedAxis(InputError):
    """A stack does not say whether its pages are slices or moments, so the user must."""


class Place(NamedTuple):
    """One page of one image file."""

    image: Path
    page: int


class Line(NamedTuple):
    """Pages that follow each other along one axis."""

    places: list[Place]
    slices: bool  # sections of a volume, and not moments


def lines_of(image: Path, along: str = "both", said: Along | None = None) -> list[list[Line]]:
    """Return the lines of a stack for each axis in `along`, with those of slices first.

    `said` is the work's `along`. This raises `UnnamedAxis` as `meaning_of_pages` does.
    """
    if along not in ALONG:
        raise InputError(f"along must be one of {', '.join(ALONG)}, not {along!r}")
    axes = read_header(image).axes
    names = "".join(name for name, _ in axes)
    if meaning := meaning_of_pages(image, along, said):
        names = names.replace("I", ALONG[meaning])
    else:  # an axis beside a named one is of the other kind, as ImageJ has it
        names = names.replace("I", "T" if "Z" in names else "Z")
    chosen = [n for name in ALONG[along] for n, axis in enumerate(names) if axis == name]
    if not chosen:
        lacking = f"no axis of {along}" if axes else "only one page"
        raise InputError(
            f"{image}: it has {lacking}, so there is nothing to follow objects through"
        )
    sizes = [size for _, size in axes]
    numbers = np.arange(np.prod(sizes)).reshape(sizes)
    return [
        [
            Line([Place(image, index) for index in line], slices=names[axis] == "Z")
            for line in np.moveaxis(numbers, axis, -1).reshape(-1, sizes[axis]).tolist()
        ]
        for axis in chosen
    ]


def meaning_of_pages(image: Path, along: str, said: Along | None) -> Along | None:
    """Return what the pages of a stack that names no axis are, or None for any other image.

    They are what `along` says, or else what the user has `said` before. If neither tells, this
    raises `UnnamedAxis`.
    """
    if {name for name, _ in read_header(image).axes} != {"I"}:
        return None
    if (meaning := said if along == "both" else cast(Along, along)) is None:
        raise UnnamedAxis(
            f"{image}: it does not say whether its pages are slices or moments in time; "
            "give --along slices or --along time"
        )
    return meaning


def pages_from(image: Path, index: int) -> tuple[list[int], list[int]]:
    """Return the pages of a stack at the moment of page `index`, and those from that moment on.

    In a stack that has no axis of time, its first axis stands in.
    """
    axes = read_header(image).axes or (("I", 1),)
    axis = next((n for n, (name, _) in enumerate(axes) if name == "T"), 0)
    sizes = [size for _, size in axes]
    moments = np.unravel_index(np.arange(np.prod(sizes)), sizes)[axis]
    now = moments[index]
    return np.flatnonzero(moments == now).tolist(), np.flatnonzero(moments >= now).tolist()
