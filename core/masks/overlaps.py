"""How many pixels the labels of one picture share with those of another."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Int64s
from .runs import Runs


class Overlaps(NamedTuple):
    """Each pair of a `first` and a `second` label that overlap, and the `area` that they share."""

    first: Int64s
    second: Int64s
    area: Int64s

    @classmethod
    def of(cls, pairs: Iterable[tuple[Runs, Runs]]) -> "Overlaps":
        """Add up the overlaps in pairs of pictures of one shape. The largest comes first."""
        keys, lengths = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for one, other in pairs:
            starts = np.sort(np.append(one.starts, other.starts), kind="stable")
            first, second = one.at(starts).astype(np.int64), other.at(starts)
            length = np.diff(starts, append=one.shape[0] * one.shape[1])
            shared = (first > 0) & (second > 0) & (length > 0)
            keys.append((first << 32 | second)[shared])
            lengths.append(length[shared])
        unique, pair = np.unique(np.concatenate(keys), return_inverse=True)
        areas = np.bincount(pair, np.concatenate(lengths)).astype(np.int64)
        order = np.argsort(-areas, kind="stable")
        return cls(unique[order] >> 32, unique[order] & 0xFFFFFFFF, areas[order])

    def matched(self) -> dict[int, int]:
        """Give each first label a second one of its own, going by the largest overlaps."""
        matches, used = dict[int, int](), set[int]()
        for first, second in zip(self.first.tolist(), self.second.tolist(), strict=True):
            if first not in matches and second not in used:
                matches[first] = second
                used.add(second)
        return matches
