"""COCO's run-length encoding (RLE), which runs down columns where `Runs` go along rows."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...arrays import Int64s, ranges
from ...errors import InputError
from ...masks.runs import Runs
from .annotations import LONGEST_OUTLINES


def to_counts(mask: Runs) -> list[int]:
    """Return the alternating lengths of outside and inside, down each column in turn."""
    height, width = mask.shape
    edges = mask.edges.astype(np.int64)
    edges = _transposed(edges, np.zeros_like(edges), height, width)[0]
    return list(np.diff(edges[edges < height * width], prepend=0, append=height * width).tolist())


def decompressed(texts: Sequence[bytes]) -> list[Int64s]:
    """Return the counts of several compressed RLEs, which cost less together than one by one.

    A character holds five bits of a signed number, and a sixth says that more follow. From the
    fourth count on, the number is the difference from the count two before.
    """
    codes = np.frombuffer(b"".join(texts), np.uint8).astype(np.int64) - 48
    ends = np.flatnonzero(codes < 32) + 1
    starts = np.append(0, ends[:-1])
    if not all(text and text[-1] < 48 + 32 for text in texts) or (ends - starts).max() > 7:
        raise InputError("a mask's RLE is damaged")
    shifts = 5 * (np.arange(len(codes)) - np.repeat(starts, ends - starts))
    numbers = np.add.reduceat((codes & 31) << shifts, starts)
    numbers -= (codes[ends - 1] & 16) << (shifts[ends - 1] + 1)
    bounds = np.searchsorted(ends, np.cumsum([0, *map(len, texts)]), side="right").tolist()
    found = [numbers[start:end] for start, end in pairwise(bounds)]
    for counts in found:
        np.add.accumulate(counts[1::2], out=counts[1::2])
        np.add.accumulate(counts[2::2], out=counts[2::2])
    return found


def from_counts(all_counts: Sequence[Int64s], shape: tuple[int, int]) -> list[Runs]:
    """Return the masks that these RLE counts give for one image, or raise InputError."""
    height, width = shape
    edges = [np.add.accumulate(counts) for counts in all_counts]
    covered = all(len(own) and own[-1] == height * width for own in edges)
    if not covered or np.concatenate(all_counts).min() < 0:
        raise InputError(f"a mask's RLE does not add up to {width} × {height} pixels")
    edges = [own[: len(own) // 2 * 2] for own in edges]
    owners = np.repeat(np.arange(len(edges)), [len(own) for own in edges])
    flat, owners = _transposed(np.concatenate(edges), owners, width, height, LONGEST_OUTLINES)
    bounds = np.searchsorted(owners, np.arange(len(edges) + 1))
    starts, values = np.insert(flat, bounds[:-1], 0), np.arange(len(flat) + 1, dtype=np.int32) & 1
    masks = []
    for start, end in pairwise((bounds + np.arange(len(bounds))).tolist()):
        # A mask on the first or the last pixel would have an empty run of background there.
        first = int(end - start > 1 and starts[start + 1] == 0)
        end -= int(starts[end - 1] == height * width)
        masks.append(Runs(shape, starts[start + first : end], values[first : end - start]))
    return masks


def _transposed(
    edges: Int64s, owners: Int64s, lines: int, length: int, most: float = math.inf
) -> tuple[Int64s, Int64s]:
    """Return the edges of masks that are stored as `lines` of `length` pixels, read across them.

    An edge is a flat index at which a mask starts or stops, and `owners` says which mask. Read
    across, a mask has an edge wherever a line differs from the one before. So the cost follows the
    outline, and no picture is drawn. The result is sorted by owner, and then by index.
    Raises InputError if there would be more than the `most` edges.
    """
    bits = ((lines + 1) * length).bit_length()
    keys = edges + (owners << bits)
    bounds = np.sort(np.concatenate([keys, keys + length]), kind="stable")
    if (lengths := bounds[1::2] - bounds[::2]).sum() > most:
        raise InputError(f"its outlines are together longer than {most:,} pixels")
    differing = ranges(bounds[::2], lengths)
    flat = differing & (2**bits - 1)
    line = flat // length
    keys = np.sort(differing - flat + (flat - line * length) * lines + line)
    twice = np.flatnonzero(keys[1:] == keys[:-1])  # a run goes on in the next line
    keys = np.delete(keys, np.append(twice, twice + 1)) if len(twice) else keys
    return keys & (2**bits - 1), keys >> bits
