"""Object ids for the values and colours of masks, the same on every page and in every file."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...masks.runs import Runs
from ...masks.stroke import MAX_LABEL
from .mask_labels import GREY, WHITE, StoredMask

Pages = Sequence[StoredMask]  # of one file

_COLOUR = 2**62  # added to a colour's 0xRRGGBB, so that it equals no stored number
_NAMED = 3  # renumbered ids that a note spells out


class Numbering:
    """The id that each label has throughout a set of masks, decided from the given `files`.

    A stored number is its own id where it can be. White is object 1 where the masks are black and
    white. Colours, and numbers past the limit, take the lowest free ids in order. So does any
    label that is added later and whose number is taken. Raises InputError when ids run out.
    """

    def __init__(self, files: Sequence[Pages]) -> None:
        masks = [mask for pages in files for mask in pages]
        self._by_colour = _colours_are_the_labels(masks)
        self._ground = _background_colour(masks) if self._by_colour else 0
        self._bright = {} if self._by_colour else _ids_of_bright_greys(files)
        self._ids, self._taken = {0: 0}, {0}
        self._free = (n for n in range(1, MAX_LABEL + 1) if n not in self._taken)
        self.add(masks)

    def add(self, masks: Pages) -> None:
        """Give an id to each label of `masks` that has none yet."""
        for label in sorted({label for mask in masks for label in self._labels(mask)}):
            self._id(label)

    def ids(self, mask: StoredMask) -> tuple[Runs, list[str]]:
        """Return the mask as a picture of ids, and notes on those that are not its own values."""
        labels = self._labels(mask)
        ids = np.array(list(map(self._id, labels)))
        return mask.places.mapped(lambda place: ids[place]).unless(mask.void), self._notes(mask)

    def is_as_stored(self, mask: StoredMask) -> bool:
        """Return whether the mask's ids are simply its stored numbers."""
        return list(map(self._id, self._labels(mask))) == _values(mask)

    def _labels(self, mask: StoredMask) -> list[int]:
        """Return a number for each of the mask's labels, which is 0 for the background."""
        if mask.colours is not None and (self._by_colour or mask.values is None):
            return [0 if c == self._ground else _COLOUR + c for c in mask.colours.tolist()]
        values = _values(mask)
        if mask.least_white <= WHITE and {*values} <= {0, *self._bright}:
            return [self._bright.get(value, 0) for value in values]
        return values

    def _id(self, label: int) -> int:
        if label not in self._ids:
            is_usable = label <= MAX_LABEL and label not in self._taken
            if not (new := label if is_usable else next(self._free, 0)):
                raise InputError(f"it has more labels than the limit of {MAX_LABEL:,}")
            self._ids[label] = new
            self._taken.add(new)
        return self._ids[label]

    def _notes(self, mask: StoredMask) -> list[str]:
        """Return sentences that tell the user where the mask's ids are not its stored values."""
        labels = self._labels(mask)
        if max(labels) >= _COLOUR:
            return [f"each colour is one object, and #{self._ground:06x} is the background"]
        values = _values(mask)
        pairs = zip(values, map(self._id, labels), strict=False)
        moved = [f"{value} is object {new}" for value, new in pairs if value != new]
        more = f", and {len(moved) - _NAMED:,} more were renumbered" * (len(moved) > _NAMED)
        notes = [f"the value {', '.join(moved[:_NAMED])}{more}"] if moved else []
        if labels[-1:] == [WHITE] and max(labels[:-1], default=GREY) < GREY and not mask.void:
            notes.append("255 is kept as an object, since the file does not mark it as void")
        return notes + ["no pixel is 0, so there is no background"] * (0 not in labels)


def _values(mask: StoredMask) -> list[int]:
    return [] if mask.values is None else list(mask.values.tolist())


def _ids_of_bright_greys(files: Sequence[Pages]) -> dict[int, int]:
    """Return the ids of the greys that are no ids themselves: white, and a trimap's grey."""
    eight_bit = [pages for pages in files if pages[0].least_white <= WHITE]
    of_files = [{v for mask in pages for v in _values(mask)} - {0} for pages in eight_bit]
    greys = sorted(set().union(*of_files))
    if greys and greys[0] >= max(pages[0].least_white for pages in eight_bit):
        if len(greys) == 1 and greys[0] <= WHITE:
            return {greys[0]: 1}
        if greys in ([GREY, WHITE], [GREY + 1, WHITE]):
            return {WHITE: 1, greys[0]: 2}
    return {} if any(WHITE in own and len(own) > 1 for own in of_files) else {WHITE: 1}


def _colours_are_the_labels(masks: Sequence[StoredMask]) -> bool:
    """Tell whether the masks' objects are identified by colour, and not by stored number.

    They are if a mask has no numbers, or if the palettes were reordered to make the files smaller.
    """
    pairs = set[tuple[int, int]]()
    for mask in masks:
        if mask.values is None:
            return True
        if mask.has_palette and mask.colours is not None:
            colours = mask.colours.tolist()
            if len({*colours}) < len(colours):  # objects share a colour
                return False
            commonest = mask.values[np.bincount(mask.places.values, mask.places.lengths).argmax()]
            black = mask.values[mask.colours == 0]
            if ((black > 0) & (black < WHITE)).any() and (commonest or len(colours) == 2):
                return True
            pairs.update(zip(_values(mask), colours, strict=True))
    return len(pairs) > max(len({value for value, _ in pairs}), len({c for _, c in pairs}))


def _background_colour(masks: Sequence[StoredMask]) -> int:
    """Return black if any of the masks has it, or else the commonest colour of them all."""
    areas: dict[int, float] = {}
    for mask in masks:
        if mask.colours is not None:
            own = np.bincount(mask.places.values, mask.places.lengths, len(mask.colours))
            for colour, area in zip(mask.colours.tolist(), own, strict=True):
                areas[colour] = areas.get(colour, 0) + area
    return 0 if 0 in areas else max(areas, key=areas.__getitem__, default=0)
