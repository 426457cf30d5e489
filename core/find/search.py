"""The search of one image for more objects like some examples."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from ..arrays import Box
from ..errors import Cancelled, InputError, Stop, never
from ..masks.runs import Runs
from ..memo import Memo
from ..predictors.contract import Predictor
from ..predictors.proposer import Proposer
from .examples import DEFAULT_EAGERNESS, NO_CLASS, Example, Found
from .lesson import Lesson, Weights, shipped_weights
from .looks import LENGTH, PIXELS, SHARE, Looks, cells_of
from .overlaps import MaskIndex
from .tiles import SearchTile, crops_for

# The log-odds at which F1 is highest. A confidence counts from here, so that a half is the default.
THRESHOLD = -1.0
_EAGERNESS = 6  # the span of log-odds from the fewest suggestions to the most
# Deleting a wrong suggestion takes two gestures and boxing a missed object one. So a correction
# brings in only what is twice as likely to be right as wrong, which is this far past the threshold.
_NEWCOMER = math.log(2) - THRESHOLD
_ENCODINGS = 4  # how many encoded crops are kept, at 32 MB each
_MOST_EXAMPLES = 50  # of each class
_MOST_LEFT_OUT = 100  # unwanted candidates that a finished page adds to a lesson
_SAME_OBJECT = 0.4  # the Jaccard index with an object above which a mask is that object
_SAME_AS_DELETED = 0.3  # the Jaccard index with a deleted suggestion above which a mask is dropped
_PRIOR_COUNT = 0.5  # added to both counts in `sureness`, so that a page with no candidates is sure

# A tile, a class, and the one example to look for, or None for all the examples of that class.
_Task = tuple[SearchTile, int, Runs | None]


class Search:
    """Finds objects in an image of `shape` with a `predictor`. Use it from one thread at a time.

    Call `learn`, then `explore` until it is done, and `found` at any time. The candidates are
    kept, so that `found` is quick after other examples. `taught` comes from other images.

    Attributes
    ----------
    tiles
        The crops that are searched, which the sizes of the first examples decide.
    lesson
        What has been learnt, from the examples and from other images.
    """

    lesson: Lesson

    def __init__(
        self,
        shape: tuple[int, int],
        predictor: Predictor | None,
        taught: Lesson | None = None,
        weights: Weights | None = None,
    ) -> None:
        self._shape, self._predictor, self._taught = shape, predictor, taught
        self._weights = weights or shipped_weights()
        self.tiles: list[SearchTile] = []
        self.classes: list[int] = []
        self._proposers: Memo[Proposer] = Memo(_ENCODINGS)
        self._looks: dict[Runs, Looks] = {}
        self._deleted: list[Runs] = []
        self._passed_over: list[Example] = []
        self._gathering: dict[_Task, Iterator[float]] = {}
        self._done = defaultdict[_Task, float](float)

    @property
    def progress(self) -> float:
        """The share of the exploring that is done, for the classes that are wanted now."""
        done = [self._done[task] for task in self._tasks]
        return sum(done) / len(done) if done else 1.0

    @property
    def _tasks(self) -> list[_Task]:
        aims: list[tuple[int, Runs | None]] = [(class_id, None) for class_id in self.classes]
        aims += [(class_id, m) for m, class_id in self._passed_over if class_id in self.classes]
        return [(tile, *aim) for tile in self.tiles for aim in aims]

    def learn(self, examples: Sequence[Example], cancelled: Stop = never) -> None:
        """Take these `examples` from the image in place of any earlier ones."""
        taught = [self._taught] if self._taught else []
        if not (taught or any(example.class_id != NO_CLASS for example in examples)):
            self.classes = []
            return
        self.tiles = self.tiles or [SearchTile(crop, self._shape) for crop in self._crops(examples)]
        self._deleted = [mask for mask, class_id in examples if class_id == NO_CLASS]
        chosen = []
        for class_id in {example.class_id for example in examples}:
            chosen += [each for each in examples if each.class_id == class_id][-_MOST_EXAMPLES:]
        self._describe([mask for mask, _ in chosen], cancelled)
        own = [Lesson(self._looks[mask], np.array([class_id])) for mask, class_id in chosen]
        self.lesson = Lesson.joined(taught + own)
        self.classes = self.lesson.wanted

    def widen(self, examples: Sequence[Example]) -> None:
        """Also explore for objects like those of the learnt `examples` that no candidate matches.

        The search has passed such an object over, so it has probably missed similar ones too.
        """
        masks = [tile.mask(each) for tile in self.tiles for each in tile.candidates]
        proposed = MaskIndex(masks + [example.mask for example in self._passed_over])
        for mask, class_id in examples:
            if (
                class_id != NO_CLASS
                and mask in self._looks
                and proposed.jaccard(mask) < _SAME_OBJECT
            ):
                self._passed_over.append(Example(mask, class_id))

    def explore(self, cancelled: Stop = never) -> bool:
        """Ask the model about a few more points. Return False if there were none left."""
        if cancelled():
            raise Cancelled
        if (task := next((task for task in self._tasks if self._done[task] < 1), None)) is None:
            return False
        if task not in self._gathering:
            tile, class_id, example = task
            looks = self._looks[example] if example else self.lesson.of_class(class_id)
            self._gathering[task] = tile.gather(self._proposer(tile.crop, cancelled), looks)
        self._done[task] = next(self._gathering[task])
        if self._done[task] == 1:
            del self._gathering[task]  # which holds an encoding
        return True

    def finish(self, cancelled: Stop = never) -> None:
        """Explore until no points are left."""
        while self.explore(cancelled):
            pass

    def found(
        self,
        objects: Sequence[Runs] = (),
        eagerness: float = DEFAULT_EAGERNESS,
        shown: Sequence[Runs] | None = None,
    ) -> list[Found]:
        """Return the suggestions, the surest first. They share no pixel, nor any with `objects`.

        While the user corrects the suggestions in `shown`, any new one needs higher odds.
        """
        reviewed = None if shown is None else MaskIndex(shown)
        shift = _EAGERNESS * (eagerness - DEFAULT_EAGERNESS) - THRESHOLD
        chosen = [
            Found(tile.mask(candidate), class_id, float(expit(odds - THRESHOLD)))
            for tile in (self.tiles if self.classes else [])
            for candidate, class_id, odds in tile.decided(self.lesson, self._weights, shift)
            if reviewed is None
            or odds + shift > _NEWCOMER
            or reviewed.jaccard(tile.mask(candidate)) > 0.5
        ]
        placed, deleted, found = MaskIndex(objects), MaskIndex(self._deleted), []
        for each in sorted(chosen, key=lambda each: -each.confidence):
            if deleted.jaccard(each.mask) < _SAME_AS_DELETED and (mask := placed.add(each.mask)):
                found.append(each._replace(mask=mask))
        return found

    def sureness(self) -> float:
        """Return the expected share of correct suggestions, among all suggestions and misses."""
        suggested = [each.confidence for each in self.found()]
        missed = sum(each.confidence for each in self.found(eagerness=0.8)[len(suggested) :])
        return (sum(suggested) + _PRIOR_COUNT) / (len(suggested) + missed + _PRIOR_COUNT)

    def finished_lesson(self, objects: Sequence[Runs], cancelled: Stop = never) -> Lesson:
        """Return the lesson of a finished page, whose wanted objects are exactly `objects`.

        The other candidates are added as unwanted. The first to be proposed are taken, since they
        are the most like the objects.
        """
        self.finish(cancelled)
        placed, lessons = MaskIndex(objects), [self.lesson]
        for tile in self.tiles:
            overlaps = np.array([placed.jaccard(tile.mask(each)) for each in tile.candidates])
            rows = np.flatnonzero(overlaps < _SAME_OBJECT)[
                : math.ceil(_MOST_LEFT_OUT / len(self.tiles))
            ]
            if len(rows):
                lessons.append(Lesson(tile.looks.rows(rows), np.full(len(rows), NO_CLASS), True))
        return Lesson.joined(lessons)

    def _crops(self, examples: Sequence[Example]) -> list[Box]:
        """Return the crops that suit the size of the `examples`, or else of the taught ones."""
        if masks := [mask for mask, class_id in examples if class_id != NO_CLASS]:
            areas, lengths = np.array([(mask.area, max(mask.box.shape)) for mask in masks], float).T
        else:
            assert self._taught
            shapes = np.exp(self._taught.looks.shape[self._taught.classes != NO_CLASS])
            areas = np.minimum(shapes[:, PIXELS], shapes[:, SHARE] * math.prod(self._shape))
            lengths = np.sqrt(areas) * shapes[:, LENGTH]
        return crops_for(self._shape, areas, lengths)

    def _describe(self, masks: Sequence[Runs], cancelled: Stop) -> None:
        """Compute the looks of those `masks` that are new, each in the tile it lies deepest in."""

        def crop_of(mask: Runs) -> Box:
            crops = (tile.crop for tile in self.tiles)
            return max(crops, key=lambda crop: (np.subtract(mask.box, crop) * (1, 1, -1, -1)).min())

        for crop, mask in sorted(((crop_of(m), m) for m in masks), key=lambda pair: pair[0]):
            if mask not in self._looks:
                maps = self._proposer(crop, cancelled).maps
                self._looks[mask] = Looks.of([cells_of(mask, crop)], maps, crop, self._shape)

    def _proposer(self, crop: Box, cancelled: Stop) -> Proposer:
        def encode() -> Proposer:
            if proposer := self._predictor and self._predictor.proposer(crop, cancelled):
                return proposer
            raise InputError("finding objects needs assist, with a model such as SAM 2.1")

        return self._proposers(crop, encode)
