"""The questions that are put to SAM about one object, each building on an earlier answer.

Background points in a first question make SAM pick small parts. Given with an earlier mask, as
corrections were in its training, they make it better.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...arrays import Array
from ...memo import Memo
from .points import Point, Points

# From points, which of them are inside, and perhaps an earlier mask: candidates and their scores.
Decoder = Callable[[Array, Array, Array | None], tuple[Array, Array]]

WHOLE = 1  # the candidate in which SAM 2.1 gives a whole object rather than a part
SCORE_SCALE = 0.03  # a difference in score that makes a candidate e times as likely
_REMEMBERED = 80  # answers of a megabyte each: enough for twenty objects


class Answer(NamedTuple):
    logits: Array  # (4, n, n), over the whole image
    scores: Array


class Answers(NamedTuple):
    glance: Answer  # to the ends of one stroke
    first: Answer  # to all the main strokes
    settled: Answer  # to those again
    latest: Answer  # to those and the touch-ups


class Dialogue:
    """Answers are kept, so a touch-up costs one call of the decoder and a slider none."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._answers: Memo[Answer] = Memo(_REMEMBERED)

    def glance(self, ends: tuple[Point, ...]) -> Answer:
        return self._ask(ends, None, lambda: None)

    def about(self, points: Points) -> Answers:
        glance = self.glance(points.ends)
        first = self._ask(points.strokes, (1, points.ends), lambda: glance.logits[WHOLE])

        def likeliest() -> Array:
            return np.tensordot(softmax(first.scores / SCORE_SCALE), first.logits, 1)

        origin = 2, points.ends, points.strokes
        settled = self._ask(points.strokes, origin, likeliest)
        latest = self._ask(points.strokes + points.touch_ups, origin, likeliest)
        return Answers(glance, first, settled, latest)

    def correcting(self, points: tuple[Point, ...], earlier: Array) -> Answer:
        """The answer to `points` that correct the mask with the logits `earlier`."""
        return self._ask(points, earlier.tobytes(), lambda: earlier)

    def _ask(
        self, points: tuple[Point, ...], origin: object, earlier: Callable[[], Array | None]
    ) -> Answer:
        """`origin` is all that the `earlier` mask depends on."""
        table = np.array(points)
        return self._answers(
            (points, origin), lambda: Answer(*self._decoder(table[:, :2], table[:, 2], earlier()))
        )
