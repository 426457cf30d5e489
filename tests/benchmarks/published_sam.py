"""The rival of assist: SAM 2.1 as published, with the best plain prompts that we found."""

import cv2
import numpy as np
from scipy.special import softmax

from scribblecut.core.arrays import Box
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam.photo import as_photo
from scribblecut.core.predictors.sam.query import NO_POINTS, WHOLE, object_query, places
from scribblecut.core.predictors.sam.things import separate

DISOBEDIENCE = 0.4  # off a candidate's score, for missing all the strokes of one side
WHOLE_BONUS, BOUNDED_BONUS = (0, 0.1, 0, 0), (0, 0.3, 0, 0)  # without background strokes, and with
SCORE_SCALE = 0.03


class PromptedSam:
    """Three queries for each thing, always on the whole image's encoding.

    The first has the ends of the longest stroke, and the others have points of all strokes and the
    last answer. Candidates are weighed by their scores and by the strokes that they miss. A
    correction adds its points to the last query. The strokes are painted over each mask.

    The first query's candidates are weighed too, unless `whole_first` takes the one for a whole
    object. That is better on photos of one salient object, and far worse in crowds.
    """

    def __init__(self, sam, picture, whole_first):
        self._crop, self._whole_first = Box(0, 0, *picture.shape), whole_first
        features = sam.encode(as_photo(picture, self._crop))
        self._ask = lambda query: sam.candidates(features, query, WHOLE)

    def segment(self, strokes):
        def logits_of(own):
            self._start(own.dense(np.int16), whole_first=False)
            return self._logits

        things = separate(Runs.from_dense(strokes.clip(min=0)), logits_of)
        masks = [self.start(strokes.clip(max=0) + own.dense(np.int16)) for own in things]
        return np.any(masks, axis=0)

    def start(self, strokes):
        return self._start(strokes, self._whole_first)

    def correct(self, stroke):
        self._strokes = np.where(stroke, stroke, self._strokes)
        self._query = self._query.corrected_by(Runs.from_dense(stroke), self._crop)
        self._weigh(self._query._replace(mask=self._logits), WHOLE_BONUS)
        return self._painted()

    def candidates(self, strokes):
        """The four masks of the first query."""
        found = self._ask(object_query(Runs.from_dense(strokes), self._crop).opening())
        return [self._mask(logits) for logits in found.logits]

    def box(self, box):
        """SAM's single best guess for a box prompt."""
        corners = places(np.reshape(box, (2, 2)), self._crop)
        return self._mask(self._ask(NO_POINTS.boxed(corners)).logits[0])

    def _start(self, strokes, whole_first):
        self._strokes, self._query = strokes, object_query(Runs.from_dense(strokes), self._crop)
        if whole_first:
            self._logits = self._ask(self._query.opening()).logits[1]
        else:
            self._weigh(self._query.opening(), BOUNDED_BONUS if strokes.min() < 0 else WHOLE_BONUS)
        for _ in range(2):
            self._weigh(self._query._replace(mask=self._logits), WHOLE_BONUS)
        return self._painted()

    def _weigh(self, query, bonus):
        found = self._ask(query)
        scores = found.scores + bonus
        for side in (self._strokes > 0, self._strokes < 0):
            cells = ((np.argwhere(side) + 0.5) * WHOLE.shape / side.shape).astype(int)
            wrong = (found.logits[:, *cells.T] > 0) != (self._strokes[side] > 0)
            scores = scores - DISOBEDIENCE * wrong.sum(axis=1) / max(len(cells), 1)
        self._logits = found.mixed(softmax(scores / SCORE_SCALE))

    def _painted(self):
        return np.where(self._strokes, self._strokes > 0, self._mask(self._logits))

    def _mask(self, logits):
        return cv2.resize(logits, self._crop.shape[::-1]) > 0
