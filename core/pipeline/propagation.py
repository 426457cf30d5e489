"""Carrying the objects of key pages to the pages beside them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ..errors import Cancelled, InputError
from ..image.picture import Picture
from ..masks.runs import Runs
from ..predictors.motion.tracker import MotionTracker
from ..predictors.tracking import Page
from .between import blended
from .coarse import Stop
from .tracks import Carried, Start, Tracks


class Propagated(NamedTuple):
    position: int
    labels: Runs
    doubtful: bool


def propagate(
    read: Callable[[int], Picture],
    count: int,
    first: Runs | None,
    last: Runs | None,
    *,
    slices: bool,
    model: str | None = None,
    cancelled: Stop = lambda: False,
) -> Iterator[Propagated]:
    """Fill one span of pages from the key pages at its ends.

    Parameters
    ----------
    read : function
        Gives the page at a position from 0 to `count` − 1. It may be asked twice.
    first, last : Runs or None
        The label pictures of the key pages at the ends. An object that one of them lacks is
        absent there. For None, that end is filled like the other pages.
    slices : bool
        Whether the pages are sections of a volume, as against moments.
    model : str, optional
        The name or folder of a SAM 2.1 model. Without one, optical flow carries the objects.
    cancelled : function
        `Cancelled` is raised soon after it returns true.

    Yields
    ------
    Propagated
        Each page but the key pages, as soon as it is known. Between two key pages each comes
        twice, and the second result stands.

    Raises
    ------
    InputError
        If a page differs in size from the key pages.
    """
    keys = [key for key in (first, last) if key is not None]
    if not keys:
        raise InputError("there is no key page to propagate from")
    if count <= len(keys):
        return
    start = partial(MotionTracker, slices=slices)
    sweep = partial(_sweep, read, start, slices, cancelled)
    forwards, backwards = range(count), range(count - 1, -1, -1)
    if first is None or last is None:
        positions = backwards if first is None else forwards
        for position, carried in zip(positions[1:], sweep(keys[0], positions), strict=True):
            yield Propagated(position, carried.labels, carried.doubtful)
        return
    ahead = []
    for position, carried in enumerate(sweep(first, forwards[:-1]), start=1):
        ahead.append(carried)
        yield Propagated(position, carried.labels, carried.doubtful)
    for position, carried in zip(backwards[1:-1], sweep(last, backwards[:-1]), strict=True):
        share = position / (count - 1)
        yield Propagated(position, *blended(first, last, ahead.pop(), carried, share, slices))


def _sweep(
    read: Callable[[int], Picture],
    start: Start,
    slices: bool,
    cancelled: Stop,
    key: Runs,
    positions: range,
) -> Iterator[Carried]:
    """The objects of the `key` page at the first of `positions`, on each of the others."""

    def checked(position: int) -> Picture:
        if cancelled():
            raise Cancelled
        picture = read(position)
        if picture.shape != key.shape:
            sizes = (f"{width} × {height}" for height, width in (picture.shape, key.shape))
            name = f"{picture.path.name}: " if picture.path else ""
            raise InputError(name + "a page of {} pixels cannot follow one of {}".format(*sizes))
        return picture

    key_page = Page(checked(positions[0]))
    tracks = Tracks(key_page, key, start, slices, cancelled)
    for position in positions[1:]:
        yield tracks.advance(Page(checked(position), key_page))
