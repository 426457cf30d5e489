"""The crops in which an image is searched: all of it, or closer ones for small objects."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy import ndimage

from ..arrays import Box, Floats, Int64s, Reals
from ..masks.runs import Runs
from ..predictors.proposer import SIDE, Proposer
from .candidates import Candidate, CandidatePool
from .deciding import decide
from .lesson import Lesson, Weights
from .looks import LENGTH, PIXELS, SHARE, Looks, membership, unit

_TOO_SMALL = 5  # cells along an object's side in the whole image, below which it is tiled
_ENLARGED = 8  # cells along an object's side in a tile
_SMALLEST = 400  # pixels along a tile's side, below which enlarging shows the model nothing new
_MOST_TILES = 12  # along a side, before their overlap
_OVERLAP = 1.5  # between tiles, in objects' lengths, so that each object is whole in one
_TEXTURE = 0.25  # the share of the finest features in the likeness that orders the points
_HOPELESS = -4  # the log-odds below which a candidate is left out of the graph
_MOST_NODES = 1500


def crops_for(shape: tuple[int, int], areas: Reals, lengths: Reals) -> list[Box]:
    """Return overlapping crops that cover an image whose objects have these sizes in pixels."""
    whole, small = math.sqrt(math.prod(shape)), math.sqrt(np.median(areas))
    overlap = _OVERLAP * float(np.quantile(lengths, 0.9))
    side = max(small * SIDE / _ENLARGED, _SMALLEST, 3 * overlap, max(shape) / _MOST_TILES)
    if small * SIDE / whole >= _TOO_SMALL or 1.5 * side > whole:
        return [Box(0, 0, *shape)]
    rows, columns = (_spans(size, side, overlap) for size in shape)
    return [Box(top, left, bottom, right) for top, bottom in rows for left, right in columns]


def _spans(size: int, side: float, overlap: float) -> list[tuple[int, int]]:
    """Return the start and end of tiles of about `side` that cover `size` with an `overlap`."""
    count = max(round((size - overlap) / (side - overlap)), 1)
    step = (size - overlap) / count
    return [(round(n * step), round((n + 1) * step + overlap)) for n in range(count)]


class SearchTile:
    """The candidates in one `crop` of an image of `shape`, with their looks."""

    def __init__(self, crop: Box, shape: tuple[int, int]) -> None:
        self.crop, self._shape = crop, shape
        self._gathered = CandidatePool(crop, shape)
        self._looks: dict[Candidate, Looks] = {}
        self._masks: dict[Candidate, Runs] = {}

    @property
    def candidates(self) -> list[Candidate]:
        return self._gathered.all

    @property
    def looks(self) -> Looks:
        return Looks.joined([self._looks[candidate] for candidate in self.candidates])

    def mask(self, candidate: Candidate) -> Runs:
        """Return a candidate's mask at the image's full size."""
        if candidate not in self._masks:
            self._masks[candidate] = candidate.mask(self.crop, self._shape)
        return self._masks[candidate]

    def gather(self, proposer: Proposer, examples: Looks) -> Iterator[float]:
        """Add candidates like the `examples` of one class, and yield the share that is done."""
        cell = math.prod(self.crop.shape) / SIDE**2
        shares = np.exp(examples.shape[:, SHARE]) * math.prod(self._shape)
        areas = np.array([np.exp(examples.shape[:, PIXELS]), shares]) / cell
        stretch = math.sqrt(max(self.crop.shape) / min(self.crop.shape))
        lengths = np.sqrt(areas) * np.exp(examples.shape[:, LENGTH]) * stretch
        likeness = _likeness(proposer.maps, examples, int(np.sqrt(np.median(areas)) / 4) | 1)
        for done in self._gathered.gather(proposer, likeness, areas, lengths):
            if new := [each for each in self.candidates if each not in self._looks]:
                looks = Looks.of([c.cells for c in new], proposer.maps, self.crop, self._shape)
                self._looks |= {each: looks.rows(np.array([n])) for n, each in enumerate(new)}
            yield done

    def decided(
        self, lesson: Lesson, weights: Weights, shift: float
    ) -> Iterator[tuple[Candidate, int, float]]:
        """Yield the candidates that are objects once `shift` is added to their log-odds.

        Each comes with its class, and with its log-odds for that class before the shift.
        """
        if not self.candidates:
            return
        looks = self.looks
        odds = lesson.odds(self.candidates, looks, weights)
        best = odds.max(axis=1) + shift
        nodes = np.argsort(-best)[: min(np.count_nonzero(best > _HOPELESS), _MOST_NODES)]
        if not len(nodes):
            return
        cells = membership([self.candidates[node].cells for node in nodes])
        overlapping = (cells @ cells.T).toarray() > 0
        known: Int64s = np.searchsorted(lesson.wanted, lesson.classes, side="right")
        points = np.vstack([looks.rows(nodes).points, lesson.points])
        for node, label in zip(
            nodes, decide(points, odds[nodes] + shift, overlapping, known), strict=True
        ):
            if label:
                yield self.candidates[node], lesson.wanted[label - 1], odds[node, label - 1]


def _likeness(maps: list[Floats], examples: Looks, blur: int) -> Floats:
    """Return how like the nearest of the `examples` each cell is, against the crop's mean."""
    likeness = np.zeros((SIDE, SIDE), np.float32)
    parts = (
        (1 - _TEXTURE, maps[0], examples.inside),
        (_TEXTURE, maps[-1][::2, ::2], examples.texture),
    )
    for weight, features, wanted in parts:
        mean = features.mean(axis=(0, 1))
        cosines = unit(features - mean).reshape(-1, len(mean)) @ unit(wanted - mean).T
        picture = Image.fromarray(cosines.max(axis=1).reshape(features.shape[:2]))
        likeness += weight * np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
    return ndimage.uniform_filter(likeness, blur)
