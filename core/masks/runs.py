"""Run-length coded label pictures: strokes, priors and masks, whatever the image's size."""

import zlib
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Bools, Box, Int32s, Int64s, Integers, Pixels

# The rows, lefts, rights and values of pieces of rows.
Spans = tuple[Int64s, Int64s, Int64s, Int32s]
Labels = Integers | Bools


class Runs:
    """An immutable (H, W) picture of integer labels, as runs in row-major order.

    Run i holds `values[i]` from the flat index `starts[i]` up to the next start. Neighbouring
    runs differ, so equal pictures have equal runs. Build one with the class methods.
    """

    # Not a dataclass, or msgspec would save the arrays and not ask for `packed`.
    def __init__(self, shape: tuple[int, int], starts: Int64s, values: Int32s) -> None:
        self.shape, self.starts, self.values = shape, starts, values

    @classmethod
    def of(cls, shape: tuple[int, int], starts: Integers, values: Labels) -> "Runs":
        """Build a picture from ascending starts that begin at 0. It drops needless runs."""
        kept = np.empty(len(starts), bool)
        np.less(starts[:-1], starts[1:], out=kept[:-1])
        kept[-1] = starts[-1] < shape[0] * shape[1]
        if not kept.all():
            starts, values = starts[kept], values[kept]
        new = _changes(values)
        if len(new) == len(values):
            return cls(
                shape, starts.astype(np.int64, copy=False), values.astype(np.int32, copy=False)
            )
        return cls(shape, starts[new].astype(np.int64, copy=False), values[new].astype(np.int32))

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> "Runs":
        return cls(shape, np.zeros(1, np.int64), np.zeros(1, np.int32))

    @classmethod
    def rectangle(cls, shape: tuple[int, int], box: Box) -> "Runs":
        """Build a picture that is 1 in a `box`, which must lie within it."""
        rows = np.arange(box.top, box.bottom)
        return cls.from_spans(shape, rows, 0 * rows + box.left, 0 * rows + box.right, 1)

    @classmethod
    def from_dense(cls, labels: Labels) -> "Runs":
        """Build a picture from an (H, W) array."""
        flat = labels.ravel()
        starts = _changes(flat)
        return cls((labels.shape[0], labels.shape[1]), starts, flat[starts].astype(np.int32))

    @classmethod
    def from_spans(
        cls,
        shape: tuple[int, int],
        rows: Integers,
        lefts: Integers,
        rights: Integers,
        values: Labels | int,
    ) -> "Runs":
        """Build a picture from disjoint pieces of rows, in row-major order. All else is 0."""
        starts = np.zeros(2 * len(rows) + 1, np.int64)
        starts[1::2] = rows * np.int64(shape[1]) + lefts
        starts[2::2] = rows * np.int64(shape[1]) + rights
        filled = np.zeros(len(starts), np.int32)
        filled[1::2] = values
        return cls.of(shape, starts, filled)

    @classmethod
    def from_intervals(cls, shape: tuple[int, int], starts: Integers, ends: Integers) -> "Runs":
        """Build a picture that is 1 on flat intervals, which may overlap and come in any order."""
        if not len(starts):
            return cls.empty(shape)
        index = np.int32 if shape[0] * shape[1] < 2**31 else np.int64  # 32 bits sort twice as fast
        starts, ends = np.sort(starts.astype(index)), np.sort(ends.astype(index))
        gap = starts[1:] > ends[:-1]
        edges = np.column_stack([starts[np.append(True, gap)], ends[np.append(gap, True)]])
        return cls.of(shape, np.append(0, edges), np.arange(edges.size + 1) % 2)

    @classmethod
    def unpacked(cls, data: bytes, shape: tuple[int, int], lowest: int, highest: int) -> "Runs":
        """Read the bytes of `packed`, of a picture of `shape` with labels in the given range.

        Raises ValueError or zlib.error if the bytes hold anything else.
        """
        pixels, inflater = shape[0] * shape[1], zlib.decompressobj()
        pairs = inflater.decompress(data, 8 * pixels + 1)  # at most one run for each pixel
        values, lengths = np.frombuffer(pairs, "<i4").reshape(-1, 2).T.astype(np.int64)
        if not inflater.eof or lengths.sum() != pixels or lengths.min() < 1:
            raise ValueError("a mask does not cover the image")
        if values.min() < lowest or values.max() > highest:
            raise ValueError("a mask has impossible labels")
        return cls.of(shape, np.cumsum(lengths) - lengths, values)

    def __bool__(self) -> bool:
        """Tell whether any pixel is not 0."""
        return len(self.values) > 1 or bool(self.values[0])

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Runs)
            and (self.shape, len(self.starts)) == (other.shape, len(other.starts))
            and self._bytes() == other._bytes()
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.shape, len(self.starts), zlib.crc32(self.starts.tobytes())))

    def _bytes(self) -> tuple[bytes, bytes]:
        return self.starts.tobytes(), self.values.tobytes()

    @cached_property
    def packed(self) -> bytes:
        """The runs as little-endian int32 pairs of label and length, deflated."""
        return zlib.compress(np.column_stack([self.values, self.lengths]).astype("<i4").data, 3)

    @property
    def lengths(self) -> Int64s:
        """The number of pixels in each run."""
        return np.concatenate([self.starts[1:], [self.shape[0] * self.shape[1]]]) - self.starts

    @property
    def edges(self) -> Int64s:
        """The flat start and end of each run of 1 in turn, if the picture holds only 0 and 1."""
        edges = self.starts[0 if self.values[0] else 1 :]
        return np.append(edges, self.shape[0] * self.shape[1]) if self.values[-1] else edges

    @cached_property
    def area(self) -> int:
        """The number of pixels that are not 0."""
        return int(self.lengths @ (self.values != 0))

    @cached_property
    def extremes(self) -> tuple[int, int]:
        """The lowest and the highest value."""
        return int(self.values.min()), int(self.values.max())

    @cached_property
    def _census(self) -> tuple[Integers, Int64s]:
        """The non-zero labels that occur, and the number of pixels of each."""
        lowest, highest = self.extremes
        if highest - lowest < 8 * len(self.values):  # counting is then quicker than sorting
            labels, index = np.arange(lowest, highest + 1), self.values - np.int64(lowest)
        else:
            labels, index = np.unique(self.values, return_inverse=True)
        counts = np.bincount(index, self.lengths).astype(np.int64)
        used = (labels != 0) & (counts > 0)
        return labels[used], counts[used]

    @property
    def labels(self) -> Integers:
        """The non-zero labels that occur, in ascending order."""
        return self._census[0]

    @property
    def label_areas(self) -> Int64s:
        """The number of pixels of each of `labels`."""
        return self._census[1]

    @cached_property
    def areas(self) -> dict[int, int]:
        """The number of pixels of each non-zero label, in ascending order of label."""
        return dict(zip(self.labels.tolist(), self.label_areas.tolist(), strict=True))

    @cached_property
    def spans(self) -> Spans:
        """The row, left, right (exclusive) and value of each piece of a row that is not 0."""
        width = self.shape[1]
        used = self.values != 0
        starts, values = self.starts[used], self.values[used]
        ends = starts + self.lengths[used]
        rows = starts // width
        counts = (ends - 1) // width - rows + 1
        if counts.sum() > len(counts):
            run = np.repeat(np.arange(len(counts)), counts)
            rows = rows[run] + np.arange(len(run)) - (np.cumsum(counts) - counts)[run]
            starts, ends, values = starts[run], ends[run], values[run]
        origins = rows * width
        return rows, np.maximum(starts - origins, 0), np.minimum(ends - origins, width), values

    @cached_property
    def box(self) -> Box:
        """The bounds of the pixels that are not 0, or an empty box."""
        rows, lefts, rights, _ = self.spans
        if not len(rows):
            return Box(0, 0, 0, 0)
        return Box(int(rows[0]), int(lefts.min()), int(rows[-1]) + 1, int(rights.max()))

    @cached_property
    def by_label(self) -> dict[int, "Runs"]:
        """The picture of each non-zero label alone, by label. All are made in one pass."""
        order = np.argsort(self.spans[3], kind="stable")
        bounds = self.spans[3][order].searchsorted(self.labels).tolist()
        pieces = (self.selected(order[start:end]) for start, end in pairwise([*bounds, None]))
        return dict(zip(self.labels.tolist(), pieces, strict=True))

    def at(self, flat: Integers) -> Int32s:
        """Return the labels at flat pixel indices."""
        return self.values[np.searchsorted(self.starts, flat, side="right") - 1]

    def dense(self, dtype: DTypeLike = np.int32) -> Pixels:
        """Return the picture as an (H, W) array."""
        if not self:  # zeros take no memory until they are written
            return np.zeros(self.shape, dtype)
        return np.repeat(self.values.astype(dtype), self.lengths).reshape(self.shape)

    def crop(self, box: Box, step: int = 1, dtype: DTypeLike = np.int32) -> Pixels:
        """Return `dense()[box.slices][::step, ::step]`, at the cost of the result alone."""
        return self.sampled(box, step).dense(dtype)

    def sampled(self, box: Box, step: int) -> "Runs":
        """Return what `crop` gives, still as runs."""
        shape = (-(-box.shape[0] // step), -(-box.shape[1] // step))
        rows, lefts, rights, values = self._spans_in(box)
        rows, skipped = np.divmod(rows - box.top, step)
        lefts, rights = -((box.left - lefts) // step), -((box.left - rights) // step)
        kept = (skipped == 0) & (lefts < rights)
        return Runs.from_spans(shape, rows[kept], lefts[kept], rights[kept], values[kept])

    def reduced(self, step: int) -> "Runs":
        """Return the picture of the label near the middle of each square of `step` pixels."""
        if step == 1:
            return self
        whole = Box(0, 0, *self.shape).reduced(step).scaled(step)
        return self.sampled(whole._replace(top=step // 2, left=step // 2), step)

    def clipped(self, box: Box) -> "Runs":
        """Return this picture with 0 outside `box`."""
        if box.joined(self.box) == box:
            return self
        return Runs.from_spans(self.shape, *self._spans_in(box))

    def _spans_in(self, box: Box) -> Spans:
        rows, lefts, rights, values = self.spans
        within = slice(*np.searchsorted(rows, [box.top, box.bottom]))
        lefts, rights = np.maximum(lefts[within], box.left), np.minimum(rights[within], box.right)
        kept = lefts < rights
        return rows[within][kept], lefts[kept], rights[kept], values[within][kept]

    def selected(self, chosen: Labels) -> "Runs":
        """Return the picture of those `spans` that `chosen` gives as indices or as a mask."""
        return Runs.from_spans(self.shape, *(column[chosen] for column in self.spans))

    def placed(self, shape: tuple[int, int], box: Box) -> "Runs":
        """Return a larger picture that holds this one in `box`, and 0 elsewhere."""
        if shape == self.shape:
            return self
        rows, lefts, rights, values = self.spans
        return Runs.from_spans(shape, rows + box.top, lefts + box.left, rights + box.left, values)

    def enlarged(self, step: int, shape: tuple[int, int]) -> "Runs":
        """Return the picture with each pixel as a square of `step`, cut off at `shape`."""
        if step == 1:
            return self
        rows, lefts, rights, values = self.spans
        # Each row's spans are repeated as a block, once for each row that it becomes.
        counts = np.bincount(rows, minlength=self.shape[0])
        firsts, counts = (
            column.repeat(step)[: shape[0]] for column in (counts.cumsum() - counts, counts)
        )
        span = np.arange(counts.sum()) + (firsts - counts.cumsum() + counts).repeat(counts)
        lefts, rights = lefts * step, np.minimum(rights * step, shape[1])
        rows = np.arange(shape[0]).repeat(counts)
        return Runs.from_spans(shape, rows, lefts[span], rights[span], values[span])

    def mapped(self, function: Callable[[Int32s], Labels]) -> "Runs":
        """Return the picture whose labels are `function` of these, which it gets as an array."""
        return Runs.of(self.shape, self.starts, function(self.values))

    def renumbered(self, numbers: Mapping[int, int]) -> "Runs":
        """Return the picture in which each label that `numbers` holds is replaced."""
        if not numbers:
            return self
        old, new = (np.fromiter(side, np.int64) for side in (numbers, numbers.values()))
        order = old.argsort()
        places = order[np.searchsorted(old[order], self.values).clip(max=len(old) - 1)]
        return self.mapped(lambda labels: np.where(old[places] == labels, new[places], labels))

    def times(self, factor: int) -> "Runs":
        """Return the picture with each label multiplied by `factor`."""
        return self.mapped(lambda values: values * factor)

    def filled(self, label: int) -> "Runs":
        """Return the picture that has `label` wherever this one is not 0."""
        return self.mapped(lambda values: (values != 0) * np.int32(label))

    def only(self, *labels: int) -> "Runs":
        """Return this picture with 0 in the place of all other labels."""
        return self._keeping(labels, True)

    def without(self, *labels: int) -> "Runs":
        """Return this picture with 0 in the place of these labels."""
        return self._keeping(labels, False)

    def _keeping(self, labels: tuple[int, ...], listed: bool) -> "Runs":
        """Return the picture of only these `labels` if `listed` is true, or else of all others."""
        found = self.values == labels[0] if len(labels) == 1 else np.isin(self.values, labels)
        values = self.values * (found == listed)
        if (values == self.values).all():
            return self
        differs = np.append(True, values[1:] != values[:-1])
        kept = Runs(self.shape, self.starts[differs], values[differs])
        if "_census" in vars(self):  # counting again would take longer than all the rest
            stays = np.isin(self.labels, labels) == listed
            kept._census = self.labels[stays], self.label_areas[stays]
        return kept

    def where(self, other: "Runs") -> "Runs":
        """Return this picture, with 0 wherever `other` is 0."""
        pair = self._seen_by(other), other._seen_by(self)
        return combine(lambda mine, theirs: mine * (theirs != 0), *pair)

    def unless(self, other: "Runs") -> "Runs":
        """Return this picture, with 0 wherever `other` is not."""
        if not other:
            return self
        return combine(lambda mine, theirs: mine * (theirs == 0), self, other._seen_by(self))

    def _seen_by(self, other: "Runs") -> "Runs":
        """Return a stand-in with fewer runs, equal to this picture wherever `other` is not 0."""
        if len(self.starts) < 2 * len(other.starts) or other.values[0] or other.values[-1]:
            return self
        first, last = self.starts.searchsorted(other.starts[[int(bool(other)), -1]], "right")
        return Runs(
            self.shape, np.append(0, self.starts[first:last]), self.values[first - 1 : last]
        )

    def over(self, below: "Runs") -> "Runs":
        """Return this picture, with `below` showing wherever it is 0."""
        if not self or not below:
            return self or below
        return combine(_topmost, self, below)


def combine(function: Callable[..., Labels], *pictures: Runs) -> Runs:
    """Apply an elementwise `function` to pictures of one shape, as if they were dense."""
    starts = np.concatenate([picture.starts for picture in pictures])
    order, columns, first = starts.argsort(kind="stable"), [], 0
    for picture in pictures:
        own = (order >= first) & (order < first + len(picture.starts))
        # Among equal starts only the last has all values right. The others are empty runs.
        columns.append(picture.values.take(own.cumsum() - 1))
        first += len(picture.starts)
    return Runs.of(pictures[0].shape, starts.take(order), function(*columns))


def _changes(values: Labels) -> Int64s:
    """Return the indices at which a flat array differs from the element before, and 0."""
    differs = np.empty(len(values), bool)
    differs[0] = True
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs.nonzero()[0]


def _topmost(top: Int32s, bottom: Int32s) -> Int32s:
    return np.where(top != 0, top, bottom)
