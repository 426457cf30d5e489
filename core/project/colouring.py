"""Choosing the colours in which a page's objects are shown: by instance, or by class."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Bools, Bytes, Doubles, Int64s, Integers
from ..document.page import Page
from ..document.work import Work
from ..image.display import Contrast, to_display
from ..image.palette import INSTANCE_COLOURS, Colour, object_colour, perceptual
from ..image.picture import Picture
from ..masks.neighbours import neighbouring_pairs
from ..masks.runs import Runs
from .classes import Classes

# Two `perceptual` distances. An object is given a colour at least _CLEAR from its surroundings, if
# there is one, and keeps it down to _TOLERABLE, so that edits seldom change it.
_CLEAR, _TOLERABLE = 35.0, 18.0
_NEAR = 0.2, 0.6, 1.5  # distances at which near neighbours are sought, in median object sizes
# Of near neighbours against touching ones, since a gap helps to tell objects apart.
_NEAR_WEIGHT = 0.4
_TINT = 0.35  # about the opacity with which the window tints objects
_TINTED = 0.55  # the share of a difference between two colours that such a tint keeps on grey
_SURROUND = 0.005  # how far outside an object the picture is sampled, over the longer side
_SAMPLED = 64  # about how many of an object's spans are sampled for its colour and neighbours
_SCATTER = 2654435761  # Knuth's multiplicative hash, which orders ids as if at random
_NO_IDS = np.zeros(0, np.int64)
_PALETTE = np.array(INSTANCE_COLOURS, np.uint8)
_SEEN = perceptual(_PALETTE)
_BETWEEN = np.linalg.norm(_SEEN[:, None] - _SEEN, axis=2).clip(max=_CLEAR)


@dataclass(frozen=True, eq=False)
class Colouring:
    """A colour for every id. An id that is not among `ids` takes the palette's colours in turn.

    Attributes
    ----------
    ids, choices
        Rising ids, and the row of the (n, 3) `palette` that each has.
    regions
        The ids of the classifier's regions, as they were numbered when the colours were chosen.
    """

    ids: Int64s = field(default_factory=_NO_IDS.view)
    choices: Int64s = field(default_factory=_NO_IDS.view)
    palette: Bytes = field(default_factory=_PALETTE.view)
    regions: Runs | None = None

    @classmethod
    def listing(cls, colours: Mapping[int, Colour]) -> "Colouring":
        """Return the colouring that gives these colours, by id."""
        if not colours:
            return cls()
        ids = sorted(colours)
        palette = np.array([colours[label] for label in ids], np.uint8)
        return cls(np.array(ids, np.int64), np.arange(len(ids)), palette)

    def __getitem__(self, label: int) -> Colour:
        return self.of([label])[label]

    def of(self, labels: Iterable[int]) -> dict[int, Colour]:
        """Return some objects' colours by id."""
        ids = np.fromiter(labels, np.int64)
        return dict(zip(ids.tolist(), map(tuple, self.colours(ids).tolist()), strict=True))

    def colours(self, ids: Integers) -> Bytes:
        """Return the (n, 3) colours of an array of ids."""
        return self.palette[self.choices_of(ids)]

    def choices_of(self, ids: Integers) -> Int64s:
        """Return the row of `palette` for each of an array of ids."""
        places = np.searchsorted(self.ids, ids)
        is_listed = np.append(self.ids, 0)[places] == ids
        return np.where(
            is_listed, np.append(self.choices, 0)[places], (ids - 1) % len(self.palette)
        )


def class_colour(classes: Classes, class_id: int, stroke_label: int = 0) -> Colour:
    """Return a class's colour. The stroke labels of "everywhere" stand in for unnamed classes."""
    entry = classes[class_id]
    return object_colour(stroke_label) if entry.is_default and stroke_label > 1 else entry.colour


def by_class(work: Work, page: Page, classes: Classes) -> Colouring:
    """Give each object its class's colour."""
    colours: dict[int, Colour] = {}
    for group in page.suggestions:
        colours |= dict.fromkeys(group.ids, class_colour(classes, group.class_id, group.label))
    own = {info.id: class_colour(classes, info.class_id, info.label) for info in work.objects}
    return Colouring.listing(colours | own)


def by_instance(page: Page, picture: Picture, contrast: Contrast, earlier: Colouring) -> Colouring:
    """Give each object a colour that differs from its neighbours' and from the picture's.

    The picture counts both under the object and round it. Objects keep their `earlier` colours
    where they can: if two that are alike have come to touch, only the one with the higher id
    changes. The classifier numbers its regions afresh each time, so they keep theirs by place.
    """
    labels = page.labels
    if not labels:
        return earlier
    ids, owners = np.unique(labels.spans[3].astype(np.int64), return_inverse=True)
    former = _former_ids(page, ids, owners, earlier.regions)
    choices, is_known = earlier.choices_of(former), np.isin(former, earlier.ids)
    spans = _sampled_spans(owners)
    under, around = _mean_colours(labels, spans, owners[spans], picture, contrast)
    # Yellow over blue and blue over yellow are both green, so tints are compared as well.
    tints = perceptual((1 - _TINT) * under[:, None] + _TINT * _PALETTE) / _TINTED
    from_photo = np.linalg.norm(perceptual(np.stack([under, around]))[:, :, None] - _SEEN, axis=3)
    clarity = from_photo.min(axis=0)
    size = np.sqrt(np.median(np.bincount(owners, labels.spans[2] - labels.spans[1])))
    distances = [2 + round(share * size) for share in _NEAR]
    touching = np.searchsorted(ids, neighbouring_pairs(labels, [1]))
    near = np.searchsorted(ids, neighbouring_pairs(labels, distances, spans))

    is_open = ~is_known | (clarity[np.arange(len(ids)), choices] < _TOLERABLE)
    lower, higher = touching.T
    is_alike = _BETWEEN[choices[lower], choices[higher]] < _TOLERABLE
    is_open[higher[is_alike & is_known[lower]]] = True
    _choose(choices, is_open, clarity, tints, touching, near, ids)

    absent = ~np.isin(earlier.ids, ids)  # such as those on another page, which keep their colours
    ids, order = np.unique(np.append(ids, earlier.ids[absent]), return_index=True)
    choices = np.append(choices, earlier.choices[absent])[order]
    return Colouring(ids, choices, regions=page.suggested if page.classification else None)


def _former_ids(page: Page, ids: Int64s, owners: Int64s, regions: Runs | None) -> Int64s:
    """Return the id that each object had before: a region takes that at its widest row."""
    if not (regions and page.classification and regions.shape == page.shape):
        return ids
    rows, lefts, rights, _ = page.labels.spans
    widest = np.lexsort((rights - lefts, owners))[np.cumsum(np.bincount(owners)) - 1]
    there = regions.at((rows * page.shape[1] + (lefts + rights) // 2)[widest])
    return np.where(np.isin(ids, page.suggested_ids) & (there > 0), there, ids)


def _sampled_spans(owners: Int64s) -> Int64s:
    """Return the indices of evenly chosen spans of each object, given each span's owner."""
    counts, order = np.bincount(owners), np.argsort(owners, kind="stable")
    rank = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(order[rank % np.repeat(counts // _SAMPLED + 1, counts) == 0])


def _mean_colours(
    labels: Runs, spans: Int64s, owners: Int64s, picture: Picture, contrast: Contrast
) -> tuple[Doubles, Doubles]:
    """Return the picture's (n, 3) mean colours on screen: under each object, and round it.

    They are taken at some of the `spans` of `labels`, each of which has its object in `owners`.
    """
    width, (rows, lefts, rights, _) = labels.shape[1], (each[spans] for each in labels.spans)

    def mean(columns: list[Integers], weights: Integers) -> Doubles:
        pixels = picture.pixels[rows, np.clip(columns, 0, width - 1)]
        shown = to_display(picture, pixels, contrast)[..., :3].mean(axis=0)
        sums = np.column_stack([np.bincount(owners, level * weights) for level in shown.T])
        return sums / np.bincount(owners, weights)[:, None]

    lengths, reach = rights - lefts, round(_SURROUND * max(labels.shape))
    under = mean([lefts + lengths // 4, lefts + 3 * lengths // 4], lengths)
    return under, mean([lefts - 1 - reach, rights + reach], np.ones_like(lengths))


def _choose(
    choices: Int64s,
    is_open: Bools,
    clarity: Doubles,
    tints: Doubles,
    touching: Int64s,
    near: Int64s,
    ids: Int64s,
) -> None:
    """Colour the open objects greedily, in place, in the rounds of Jones and Plassmann.

    Each takes the first clear colour from its present choice on, or else the clearest. A round
    settles at once all the objects that outrank their open neighbours. For each object and colour,
    `clarity` has the difference from the picture, and `tints` the look of the tinted object.
    """
    pairs = np.concatenate([touching, touching[:, ::-1], near, near[:, ::-1]])
    kinds = np.repeat([0, 1], [2 * len(touching), 2 * len(near)])
    (one, other), rank, count = pairs.T, ids * _SCATTER % 2**32, len(_PALETTE)
    is_used = np.zeros((2, len(ids), count), bool)  # by touching, and by near neighbours
    while is_open.any():
        heeds = is_open[one] & ~is_open[other]
        is_used[kinds[heeds], one[heeds], choices[other[heeds]]] = True
        own, settled = one[heeds & (kinds == 0)], other[heeds & (kinds == 0)]
        theirs = tints[settled, choices[settled], None]
        np.minimum.at(clarity, own, np.linalg.norm(tints[own] - theirs, axis=2))
        both_open = is_open[one] & is_open[other]
        one, other, kinds = one[both_open], other[both_open], kinds[both_open]
        is_due = is_open.copy()
        is_due[one[rank[one] < rank[other]]] = False
        offered = (choices[is_due, None] + np.arange(count)) % count
        close, apart = np.where(is_used[:, is_due, :, None], _BETWEEN, _CLEAR).min(axis=2)
        close = np.minimum(close, clarity[is_due])
        scores = close + _NEAR_WEIGHT * apart * (close >= _TOLERABLE)
        best = np.take_along_axis(scores, offered, axis=1).argmax(axis=1)
        choices[is_due] = (choices[is_due] + best) % count
        is_open &= ~is_due
