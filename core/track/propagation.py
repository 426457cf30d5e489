"""Carrying the objects of key pages to the pages beside them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from importlib import import_module

from ..errors import Cancelled, InputError, Stop, never
from ..image.picture import Picture
from ..masks.runs import Runs
from ..predictors.hub import model_folder
from ..predictors.models import family_of
from .between import SweepBlend
from .contract import StartTracker
from .motion.tracker import MotionTracker
from .overlaps import Pairs, overlapping_pairs
from .pages import PagePixels
from .tracks import Propagated, Tracks


def propagate(
    read: Callable[[int], Picture],
    count: int,
    first: Mapping[int, Runs] | None,
    last: Mapping[int, Runs] | None,
    *,
    slices: bool,
    model: str | None = None,
    cancelled: Stop = never,
) -> Iterator[Propagated]:
    """Fill one span of pages from the key pages at its ends.

    Parameters
    ----------
    read : function
        Returns the page at a position from 0 to `count` − 1. A page may be read twice.
    first, last : mapping or None
        The 0/1 mask of each object on the key pages at the ends, by id and from back to front.
        An object that one of them lacks is absent there. None means that the span has no key page
        at that end, which is then filled like the other pages. Objects that overlap on a key page
        may overlap on every page. A pixel that any other two claim goes to one of them.
    slices : bool
        True if the pages are sections of a volume, and false if they are frames in time.
    model : str, optional
        The name or folder of an assist model. Without one that can track, optical flow carries
        the objects.
    cancelled : function
        Is polled during the work. Once it returns true, `Cancelled` is raised.

    Yields
    ------
    Propagated
        Each page but the key pages, as soon as it is known. Between two key pages, a page
        first comes from each one-way sweep as a preview, and at last as the blend of both.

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
    forwards, backwards = range(count), range(count - 1, -1, -1)
    shape = next((mask.shape for key in keys for mask in key.values()), None) or read(0).shape
    start = _trackers(model, slices, cancelled)
    sweep = partial(_sweep, read, shape, start, slices, overlapping_pairs(*keys), cancelled)
    if first is None or last is None:
        positions = backwards if first is None else forwards
        yield from sweep(keys[0], (), positions)
        return
    # Each sweep runs on to the far key page, whose true masks show how far it can be trusted.
    ahead, behind = [first], [last]
    for page in sweep(first, last, forwards):
        ahead.append(page.masks)
        if page.position < count - 1:
            yield page
    for page in sweep(last, first, backwards):
        behind.append(page.masks)
        if 2 * page.position >= count:
            yield page
    blend = SweepBlend(ahead, behind, slices)
    for position in forwards[1:-1]:
        if cancelled():
            raise Cancelled
        yield blend.page(position)


def _trackers(model: str | None, slices: bool, cancelled: Stop) -> StartTracker:
    """Return the function that starts a tracker for an object.

    That is the tracker of the `model`'s family if it has one, and otherwise the motion tracker.
    """
    if model is None or (package := family_of(model).tracker) is None:
        return partial(MotionTracker, slices=slices)
    trackers = import_module(f".{package}.tracker", __package__).trackers
    return trackers(model_folder(model), slices, cancelled)


def _sweep(
    read: Callable[[int], Picture],
    shape: tuple[int, int],
    start: StartTracker,
    slices: bool,
    overlapping: Pairs,
    cancelled: Stop,
    key: Mapping[int, Runs],
    on_far_key: Collection[int],
    positions: range,
) -> Iterator[Propagated]:
    """Track the `key` masks from the first of `positions`, and yield the result on each other one.

    `read` gives the pages, which must all be of `shape`. `Tracks` explains the other arguments.
    """

    def read_checked(position: int) -> Picture:
        if cancelled():
            raise Cancelled
        picture = read(position)
        if picture.shape != shape:
            name = f"{picture.path.name}: " if picture.path else ""
            raise InputError(
                f"{name}objects cannot be carried between pages of {shape[1]} × {shape[0]} "
                f"and of {picture.shape[1]} × {picture.shape[0]} pixels"
            )
        return picture

    key_page = PagePixels(read_checked(positions[0]))
    present = {label: mask for label, mask in key.items() if mask}
    tracks = Tracks(key_page, present, start, slices, on_far_key, overlapping, cancelled)
    for position in positions[1:]:
        yield tracks.advance(PagePixels(read_checked(position), key_page), position)
