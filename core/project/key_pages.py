"""What the user has said about each object on a page, and which objects on two frames are one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from ..document.carried import carried_ids, is_complete, tracks_on
from ..document.page import Page
from ..document.suggestions import Origin
from ..document.work import ObjectInfo, Work
from ..errors import Stop
from ..io.images.reader import read_image
from ..masks.objects import SAME_OBJECT, Masks, jaccard
from ..masks.runs import Runs
from .axes import Place


@dataclass
class KeyPage:
    """The objects that are fixed on one page, each under the id of its track.

    A track is one object on all its pages. In a stack its id is the object's own. The frames of a
    folder number their objects apart, so there `identify` must match them up.

    Attributes
    ----------
    masks
        From back to front. None is for an object that is known to be absent.
    complete
        Whether every other object is absent too.
    ended
        The objects that the user has removed from this page on.
    """

    masks: dict[int, Runs | None] = field(default_factory=dict)
    infos: dict[int, ObjectInfo] = field(default_factory=dict)
    complete: bool = False
    ended: frozenset[int] = frozenset()

    @classmethod
    def of(cls, work: Work, index: int, tracks: Mapping[int, int]) -> "KeyPage":
        """Read a page of the user's. `tracks` gives the track of each id that is not its own."""
        page, complete = work.pages[index], is_complete(work, index)
        masks: dict[int, Runs | None] = dict.fromkeys(page.own - page.masks.keys())
        for label, mask in page.objects.in_order().items():
            if complete or label in page.masks:
                masks[label] = mask
        return cls(
            {tracks.get(label, label): mask for label, mask in masks.items()},
            {tracks.get(label, label): info for label, info in work.infos_on(page).items()},
            complete,
            frozenset(tracks.get(label, label) for label in page.ended),
        )


def identify(
    frames: Sequence[Place], works: Mapping[Place, Work], cancelled: Stop
) -> dict[Place, dict[int, int]]:
    """Return the track of each object on the key frames, whose `works` are given, by its id there.

    A frame that propagation has reached records its tracks. The objects of any other are matched
    with those of the key frame before it, which are carried there by their motion.
    """
    result: dict[Place, dict[int, int]] = {}
    classes: dict[int, int] = {}  # of every track so far
    carried: dict[int, Runs] = {}  # the tracks on the last key frame
    last = 0
    for position, place in enumerate(frames):
        if (work := works.get(place)) is None:
            continue
        page = work.pages[0]
        own = {n: c for n, c in work.classes_on(page).items() if n not in carried_ids(page)}
        if page.filled_in and page.filled_in.origin == Origin.PROPAGATION:
            tracks, carried = {n: tracks_on(page).get(n, n) for n in page.objects}, {}
        else:
            carried, is_sure = _followed(frames[last : position + 1], carried, cancelled)
            tracks = _matched(page, own, carried, classes, is_sure)
        masks = {tracks[n]: mask for n, mask in page.objects.each().items() if n in tracks}
        carried = masks if is_complete(work, 0) else carried | masks
        classes |= {tracks[n]: c for n, c in work.classes_on(page).items() if n in tracks}
        result[place], last = tracks_on(page) | tracks, position
    return result


def _followed(
    frames: Sequence[Place], masks: Masks, cancelled: Stop
) -> tuple[dict[int, Runs], bool]:
    """Return where `masks` on the first frame lie on the last, and whether that is beyond doubt."""
    from ..track.propagation import propagate  # loads numba

    masks, is_sure = dict(masks), True
    if masks:
        for found in propagate(
            lambda position: read_image(*frames[position]),
            len(frames),
            masks,
            None,
            slices=False,
            cancelled=cancelled,
        ):
            masks, is_sure = found.masks, is_sure and not found.doubtful
    return masks, is_sure


def _matched(
    page: Page, own: Mapping[int, int], carried: Masks, classes: Mapping[int, int], is_sure: bool
) -> dict[int, int]:
    """Return the track of each of a frame's `own` objects, whose classes are given by id.

    An object continues the track of its class that was `carried` onto it. Failing that, it
    continues the one with its own id and class, unless that is surely elsewhere on the frame.
    """
    masks, tracks = page.objects.each(), dict[int, int]()
    for label, class_id in own.items():
        rivals = (n for n in carried if classes[n] == class_id and n not in tracks.values())
        overlaps = {n: jaccard(carried[n], masks[label]) for n in rivals}
        if max(overlaps.values(), default=0) > SAME_OBJECT:
            tracks[label] = max(overlaps, key=overlaps.__getitem__)
    for label in sorted(own.keys() - tracks.keys()):
        is_elsewhere = is_sure and label in carried and not carried[label].where(masks[label])
        continues = classes.get(label, own[label]) == own[label] and not is_elsewhere
        taken = {*classes, *own, *tracks.values()}
        is_free = label not in tracks.values()
        tracks[label] = (
            label if continues and is_free else next(n for n in count(1) if n not in taken)
        )
    return tracks
