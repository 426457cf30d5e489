"""Run-length coded label pictures: strokes, priors and masks, whatever the image's size."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array, Box


@dataclass(frozen=True, eq=False)
class Runs:
    """An immutable (H, W) picture of integer labels, as runs in row-major order.

    Run i holds `values[i]` from the flat index `starts[i]` up to the next start. Neighbouring
    runs differ, so equal pictures have equal runs. Build one with the class methods.
    """

    shape: tuple[int, int]
    starts: Array
    values: Array

    @classmethod
    def of(cls, shape: tuple[int, int], starts: Array, values: Array) -> "Runs":
        """From ascending starts that begin at 0. Empty runs and repeated values are dropped."""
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
    def from_dense(cls, labels: Array) -> "Runs":
        flat = labels.ravel()
        starts = _changes(flat)
        return cls((labels.shape[0], labels.shape[1]), starts, flat[starts].astype(np.int32))

    @classmethod
    def from_spans(
        cls, shape: tuple[int, int], rows: Array, lefts: Array, rights: Array, values: Array | int
    ) -> "Runs":
        """From disjoint pieces of rows, in row-major order. All else is 0."""
        starts = np.zeros(2 * len(rows) + 1, np.int64)
        starts[1::2] = rows * np.int64(shape[1]) + lefts
        starts[2::2] = rows * np.int64(shape[1]) + rights
        filled = np.zeros(len(starts), np.int32)
        filled[1::2] = values
        return cls.of(shape, starts, filled)

    @classmethod
    def from_intervals(cls, shape: tuple[int, int], starts: Array, ends: Array) -> "Runs":
        """1 on the union of flat intervals, which may overlap and come in any order."""
        if not len(starts):
            return cls.empty(shape)
        index = np.int32 if shape[0] * shape[1] < 2**31 else np.int64  # 32 bits sort twice as fast
        starts, ends = np.sort(starts.astype(index)), np.sort(ends.astype(index))
        gap = starts[1:] > ends[:-1]
        edges = np.column_stack([starts[np.append(True, gap)], ends[np.append(gap, True)]])
        return cls.of(shape, np.append(0, edges), np.arange(edges.size + 1) % 2)

    @classmethod
    def unpacked(cls, data: bytes, shape: tuple[int, int], lowest: int, highest: int) -> "Runs":
        """From `packed`. Raises ValueError or zlib.error unless it is such a picture."""
        pixels, inflater = shape[0] * shape[1], zlib.decompressobj()
        pairs = inflater.decompress(data, 8 * pixels + 1)  # at most one run for each pixel
        values, lengths = np.frombuffer(pairs, "<i4").reshape(-1, 2).T.astype(np.int64)
        if not inflater.eof or lengths.sum() != pixels or lengths.min() < 1:
            raise ValueError("a mask does not cover the image")
        if values.min() < lowest or values.max() > highest:
            raise ValueError("a mask has impossible labels")
        return cls.of(shape, np.cumsum(lengths) - lengths, values)

    def __bool__(self) -> bool:
        """Whether any pixel is not 0."""
        return len(self.values) > 1 or bool(self.values[0])

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Runs) and self._key == other._key)

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def _key(self) -> tuple[tuple[int, int], bytes, bytes]:
        return self.shape, self.starts.tobytes(), self.values.tobytes()

    @cached_property
    def packed(self) -> bytes:
        """Little-endian int32 pairs of label and length, deflated."""
        return zlib.compress(np.column_stack([self.values, self.lengths]).astype("<i4").data, 3)

    @property
    def lengths(self) -> Array:
        return np.concatenate([self.starts[1:], [self.shape[0] * self.shape[1]]]) - self.starts

    @property
    def edges(self) -> Array:
        """Of a picture of 0 and 1: the flat start and end of each run of 1, in turn."""
        edges = self.starts[0 if self.values[0] else 1 :]
        return np.append(edges, self.shape[0] * self.shape[1]) if self.values[-1] else edges

    @cached_property
    def area(self) -> int:
        """The number of pixels that are not 0."""
        return int(self.lengths @ (self.values != 0))

    @cached_property
    def areas(self) -> dict[int, int]:
        """The number of pixels of each label but 0, in ascending order of label."""
        labels, index = np.unique(self.values, return_inverse=True)
        counts = np.bincount(index, self.lengths)
        return {int(label): int(n) for label, n in zip(labels, counts, strict=True) if label}

    @cached_property
    def spans(self) -> tuple[Array, Array, Array, Array]:
        """Row, left, right (exclusive) and value of each piece of a row that is not 0."""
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
        """`only(label)` for every label but 0, in one pass."""
        order = np.argsort(self.spans[3], kind="stable")
        labels, firsts = np.unique(self.spans[3][order], return_index=True)
        pieces = map(self.selected, np.split(order, firsts)[1:])
        return dict(zip(labels.tolist(), pieces, strict=True))

    def at(self, flat: Array) -> Array:
        """The labels at flat pixel indices."""
        return self.values[np.searchsorted(self.starts, flat, side="right") - 1]

    def dense(self, dtype: DTypeLike = np.int32) -> Array:
        return self.crop(Box(0, 0, *self.shape), dtype=dtype)

    def crop(self, box: Box, step: int = 1, dtype: DTypeLike = np.int32) -> Array:
        """`dense()[box.slices][::step, ::step]`, at the cost of the result alone."""
        part = self.sampled(box, step)
        if not part:
            return np.zeros(part.shape, dtype)
        return np.repeat(part.values.astype(dtype), part.lengths).reshape(part.shape)

    def sampled(self, box: Box, step: int) -> "Runs":
        """What `crop` gives, still as runs."""
        shape = (-(-box.shape[0] // step), -(-box.shape[1] // step))
        rows, lefts, rights, values = self._spans_in(box)
        rows, skipped = np.divmod(rows - box.top, step)
        lefts, rights = -((box.left - lefts) // step), -((box.left - rights) // step)
        kept = (skipped == 0) & (lefts < rights)
        return Runs.from_spans(shape, rows[kept], lefts[kept], rights[kept], values[kept])

    def reduced(self, step: int) -> "Runs":
        """The label near the middle of each square of `step` pixels."""
        if step == 1:
            return self
        whole = Box(0, 0, *self.shape).reduced(step).scaled(step)
        return self.sampled(whole._replace(top=step // 2, left=step // 2), step)

    def clipped(self, box: Box) -> "Runs":
        """This picture with 0 outside `box`."""
        if box.joined(self.box) == box:
            return self
        return Runs.from_spans(self.shape, *self._spans_in(box))

    def _spans_in(self, box: Box) -> tuple[Array, Array, Array, Array]:
        within = slice(*np.searchsorted(self.spans[0], [box.top, box.bottom]))
        rows, lefts, rights, values = (column[within] for column in self.spans)
        lefts, rights = np.maximum(lefts, box.left), np.minimum(rights, box.right)
        kept = lefts < rights
        return rows[kept], lefts[kept], rights[kept], values[kept]

    def selected(self, chosen: Array) -> "Runs":
        """The picture of the `chosen` among `spans`."""
        return Runs.from_spans(self.shape, *(column[chosen] for column in self.spans))

    def placed(self, shape: tuple[int, int], box: Box) -> "Runs":
        """A larger picture that holds this one in `box`, and 0 elsewhere."""
        if shape == self.shape:
            return self
        rows, lefts, rights, values = self.spans
        return Runs.from_spans(shape, rows + box.top, lefts + box.left, rights + box.left, values)

    def enlarged(self, step: int, shape: tuple[int, int]) -> "Runs":
        """Each pixel as a square of `step`, cut off at `shape`."""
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

    def mapped(self, function: Callable[[Array], Array]) -> "Runs":
        """The picture whose labels are `function` of these, which it gets as an array."""
        return Runs.of(self.shape, self.starts, function(self.values))

    def times(self, factor: int) -> "Runs":
        return self.mapped(lambda values: values * factor)

    def only(self, *labels: int) -> "Runs":
        return self._keeping(labels, True)

    def without(self, *labels: int) -> "Runs":
        return self._keeping(labels, False)

    def _keeping(self, labels: tuple[int, ...], listed: bool) -> "Runs":
        values = self.values * (np.isin(self.values, labels) == listed)
        return self if (values == self.values).all() else Runs.of(self.shape, self.starts, values)

    def where(self, other: "Runs") -> "Runs":
        """This picture, with 0 wherever `other` is 0."""
        pair = self._seen_by(other), other._seen_by(self)
        return combine(lambda mine, theirs: mine * (theirs != 0), *pair)

    def unless(self, other: "Runs") -> "Runs":
        """This picture, with 0 wherever `other` is not."""
        if not other:
            return self
        return combine(lambda mine, theirs: mine * (theirs == 0), self, other._seen_by(self))

    def _seen_by(self, other: "Runs") -> "Runs":
        """A stand-in with fewer runs, which equals this picture wherever `other` is not 0."""
        if len(self.starts) < 2 * len(other.starts) or other.values[0] or other.values[-1]:
            return self
        first, last = self.starts.searchsorted(other.starts[[int(bool(other)), -1]], "right")
        return Runs(
            self.shape, np.append(0, self.starts[first:last]), self.values[first - 1 : last]
        )

    def over(self, below: "Runs") -> "Runs":
        """This picture, with `below` showing wherever it is 0."""
        if not self or not below:
            return self or below
        return combine(_topmost, self, below)


def combine(function: Callable[..., Array], *pictures: Runs) -> Runs:
    """Apply an elementwise `function` to pictures of one shape, as if they were dense."""
    starts = np.concatenate([picture.starts for picture in pictures])
    order, columns, first = starts.argsort(kind="stable"), [], 0
    for picture in pictures:
        own = (order >= first) & (order < first + len(picture.starts))
        # Among equal starts only the last has all values right. The others are empty runs.
        columns.append(picture.values.take(own.cumsum() - 1))
        first += len(picture.starts)
    return Runs.of(pictures[0].shape, starts.take(order), function(*columns))


def _changes(values: Array) -> Array:
    """The indices at which a flat array differs from the element before, and 0."""
    differs = np.empty(len(values), bool)
    differs[0] = True
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs.nonzero()[0]


def _topmost(top: Array, bottom: Array) -> Array:
    return np.where(top != 0, top, bottom)
