"""Choosing how a mask is solved, from the settings and from whether there is a prior mask."""

from functools import partial

import numpy as np

from ..classify.classification import ImageLabeller
from ..errors import Stop
from ..graph.views import Views
from ..masks.components import touching
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND
from ..memo import Memo
from ..predictors.contract import Neighbours, Predictor, sign_of
from ..refine.levels import obeying
from ..settings import DEFAULT_METHOD, Settings
from .coarse import CoarseSolver
from .corrections import corrected, disobeyed, unprotected
from .edit import EditSolver, Question
from .objects import ObjectSolver

# When less than this share of a stroke is disobeyed, it has only crossed an outline. Sparing such
# strokes their own solve makes 500 strokes on 12 MP eleven times as fast, at the same Jaccard.
_STRAYED = 0.15
_SPARE = 16


class Solver:
    """Solves one image with one predictor. Its caches never change a result."""

    def __init__(self, views: Views, predictor: Predictor, classification: ImageLabeller) -> None:
        self._views, self.predictor, self.classification = views, predictor, classification
        self._objects, self.editor = ObjectSolver(views, predictor), EditSolver(views, predictor)
        self._refined: Memo[Runs] = Memo(_SPARE)

    def method(self, settings: Settings) -> CoarseSolver:
        """Return the solver of all strokes at once for the method that `settings` name."""
        if settings.method == DEFAULT_METHOD:
            return self._objects
        from .paper import PaperSolver  # imports SciPy's eigensolvers and k-d tree

        return PaperSolver(self._views)

    def predicts(self, settings: Settings) -> bool:
        """Tell whether `settings` use the predictor. Others correct a mask by solving afresh."""
        return settings.method == DEFAULT_METHOD and not settings.everywhere

    def solve(
        self, marks: Runs, settings: Settings, prior: Runs | None, refined: bool, cancelled: Stop
    ) -> Runs:
        """Return the mask for all `marks` at once, or the `prior` corrected to obey them."""
        afresh = partial(
            self._afresh, marks, settings=settings, refined=refined, cancelled=cancelled
        )

        def edit(mask: Runs, stroke: Runs, earlier: Runs) -> Runs:
            asked = Question(mask, stroke, earlier, Neighbours.none(mask.shape))
            return self.edit(asked, settings, refined, cancelled)

        labels = [label for label in marks.areas if label > 0]
        if not prior:
            mask = afresh(labels)
            if refined and self._views.whole.frame.level and self.predicts(settings):
                mask = corrected(mask, marks, edit, _STRAYED)  # strokes too fine for the view
        elif self.predicts(settings):
            mask = prior
            for label in sorted(set(labels) - prior.areas.keys()):
                mask = unprotected(afresh([label]), prior, marks.only(label)).over(mask)
            mask = corrected(mask, marks, edit)
        else:
            wanted = obeying(afresh(labels), marks).mapped(lambda v: v + BACKGROUND * (v == 0))
            changes = disobeyed(prior, wanted if labels else marks)
            mask = obeying(prior, touching(changes, disobeyed(prior, marks)))
        return obeying(mask.unless(self._views.transparent), marks)

    def edit(self, asked: Question, settings: Settings, refined: bool, cancelled: Stop) -> Runs:
        """Return a picture that is 1 on the pixels that one stroke changes of one object."""
        if self.predicts(settings):
            return self.editor.edit(asked, settings, refined, cancelled)
        mask, stroke, earlier, _ = asked
        after = self.solve(stroke.over(earlier), settings, mask, refined, cancelled)
        wanted = after if sign_of(stroke) > 0 else mask.unless(after)
        return self.editor.kept(wanted.mapped(np.sign), asked)

    def _afresh(
        self, marks: Runs, labels: list[int], settings: Settings, refined: bool, cancelled: Stop
    ) -> Runs:
        """Solve the objects `labels` from all `marks` at once, with no prior mask."""
        if not labels:
            return Runs.empty(marks.shape)
        if settings.classifies:
            image, channels = self.classification, settings.channels
            classifier = image.fitted(marks, channels, refined)
            return image.labels(classifier, marks, settings, refined, cancelled, channels)
        masks = self.method(settings).masks(marks, labels, settings, cancelled)
        if not refined:
            return _stacked([mask.enlarged for mask in masks])
        self._refined.make_room(max(len(masks), len(marks.areas)))
        return _stacked(
            [self._refined(m, partial(m.refined, self._views, cancelled)) for m in masks]
        )


def _stacked(masks: list[Runs]) -> Runs:
    """Overlay `masks`, later ones on top. Merging by halves avoids quadratic cost."""
    half = len(masks) // 2
    return _stacked(masks[half:]).over(_stacked(masks[:half])) if half else masks[0]
