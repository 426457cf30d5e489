"""What a search has learnt from examples, and the odds that it gives to candidates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from ..arrays import Doubles, Floats, Int64s
from .candidates import Candidate
from .examples import NO_CLASS
from .looks import ASPECT, ELONGATION, FULLNESS, PIXELS, SHARE, Looks, squared_distances, unit

# The weight of each of `Lesson.cues`, for a lesson without and with a finished page.
Weights = Mapping[str, Doubles]
DRAWN, FINISHED = "drawn", "finished"

_WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
_DECAY, _RIDGE = 0.4, 0.3  # of the kernel ridge regression
_NEAREST = 3  # a candidate is compared with its nearest quarter of the examples, up to this many
_MOST_DIFFERENCE = 4  # the cap on a difference between the logarithms in two `Looks.shape`


@dataclass(frozen=True, eq=False)
class Lesson:
    """The `looks` of some examples and their `classes`, which are NO_CLASS for unwanted ones.

    `is_finished` is true if the unwanted ones include the candidates left out on a finished page.
    """

    looks: Looks
    classes: Int64s
    is_finished: bool = False

    @classmethod
    def joined(cls, lessons: Sequence["Lesson"]) -> "Lesson":
        return cls(
            Looks.joined([lesson.looks for lesson in lessons]),
            np.concatenate([lesson.classes for lesson in lessons]),
            any(lesson.is_finished for lesson in lessons),
        )

    @cached_property
    def wanted(self) -> list[int]:
        """The ids of the classes that the lesson has examples of, in rising order."""
        return sorted(set(self.classes.tolist()) - {NO_CLASS})

    @cached_property
    def points(self) -> Floats:
        return self.looks.points

    def of_class(self, class_id: int) -> Looks:
        return self.looks.rows(np.flatnonzero(self.classes == class_id))

    def odds(self, candidates: Sequence[Candidate], looks: Looks, weights: Weights) -> Doubles:
        """Return the (candidates, wanted classes) log-odds that a candidate is of a class."""
        chosen = weights[FINISHED if self.is_finished else DRAWN]
        return np.column_stack([self.cues(candidates, looks, n) @ chosen for n in self.wanted])

    def cues(self, candidates: Sequence[Candidate], looks: Looks, class_id: int) -> Doubles:
        """Return the (candidates, cues) evidence for one class, from the candidates' `looks`.

        No cue compares a candidate with the others, or the best of a bad lot would be suggested.
        """
        examples, is_ours = self.of_class(class_id), self.classes == class_id
        alike = np.exp(-_DECAY * squared_distances(looks.points, self.points))
        ours = _mean_of_best(alike[:, is_ours]) + 1e-6
        theirs = 0 if is_ours.all() else _mean_of_best(alike[:, ~is_ours])
        gaps = np.abs(looks.shape[:, None] - examples.shape).clip(max=_MOST_DIFFERENCE)
        # Micrographs keep an object's size in pixels, and photos its share of the picture.
        size_gap = -_mean_of_best(-gaps[..., [PIXELS, SHARE]].min(axis=2))
        at_edge = np.array([candidate.is_at_edge for candidate in candidates])
        return np.column_stack(
            [
                np.ones(len(candidates)),
                _mean_of_best(unit(looks.inside) @ unit(examples.inside).T),
                _mean_of_best(unit(looks.contrast) @ unit(examples.contrast).T),
                alike @ self._regression[:, self.wanted.index(class_id)],
                np.log(np.minimum(ours / (theirs + 1e-6), 1)),
                size_gap,
                *(-_mean_of_best(-gaps[..., column]) for column in (ASPECT, ELONGATION, FULLNESS)),
                looks.shape[:, FULLNESS].clip(min=-2),
                at_edge,
                at_edge * size_gap,
                [-np.log(1.02 - candidate.score) for candidate in candidates],
                [candidate.stability for candidate in candidates],
                [np.log(min(candidate.votes, 8)) for candidate in candidates],
                [candidate.level == 0 for candidate in candidates],
            ]
        )

    @cached_property
    def _regression(self) -> Floats:
        """The (examples, wanted classes) coefficients that regress each class on the examples."""
        kernel = np.exp(-_DECAY * squared_distances(self.points, self.points))
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        return np.linalg.solve(kernel, np.equal.outer(self.classes, self.wanted).astype(np.float32))


@cache
def shipped_weights() -> Weights:
    """Return the weights that `python -m training.find` fitted."""
    with np.load(_WEIGHTS_FILE) as arrays:
        return dict(arrays)


def _mean_of_best(likeness: Floats) -> Floats:
    """Return each row's mean over its highest few columns."""
    count = min(max(likeness.shape[1] // 4, 1), _NEAREST)
    return np.partition(likeness, -count, axis=1)[:, -count:].mean(axis=1)
