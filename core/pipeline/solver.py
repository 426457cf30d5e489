"""From marks to a mask: the order in which the other files here are called."""

from ..errors import Cancelled
from ..graph.views import Views
from ..masks.components import Parts
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND
from ..memo import Memo
from ..predictors.contract import Predictor
from ..refine.levels import obeying
from ..settings import DEFAULT_METHOD, Settings
from .corrections import Corrector, Finish, disobeyed, touching
from .objects import ObjectSolver
from .sketch import Sketch, Stop
from .whole import sketch_whole

_DETAIL_MARGIN = 0.25  # round a disobeyed stroke, as a share of its length
_DETAIL_STEPS = 12  # and at least this many of the whole view's pixels, about a node
_DISOBEYED_SHARE = 0.15  # of a stroke, below which it has only strayed over an outline
_SPARE = 16


def predicts_objects(settings: Settings) -> bool:
    """Whether each object is solved apart, with links from a predictor."""
    return settings.method == DEFAULT_METHOD and not settings.everywhere


class Solver:
    """Every cache here is keyed by all that its value depends on, so results never depend on
    what was asked before."""

    def __init__(self, views: Views, predictor: Predictor) -> None:
        self._views, self.predictor = views, predictor
        self.objects = ObjectSolver(views, predictor)
        self._corrector = Corrector(views, predictor)
        self._refined: Memo[Runs] = Memo(_SPARE)

    def preview(self, marks: Runs, settings: Settings, prior: Runs | None) -> Runs:
        mask = self._solve(marks, settings, prior, lambda sketch: sketch.enlarged, lambda: False)
        return obeying(mask.unless(self._views.transparent), marks)

    def finish(self, marks: Runs, settings: Settings, prior: Runs | None, stop: Stop) -> Runs:
        def refined(sketch: Sketch) -> Runs:
            return self._refined(sketch, lambda: sketch.refined(self._views, stop))

        mask = self._solve(marks, settings, prior, refined, stop)
        if self._views.whole.frame.level and predicts_objects(settings):
            mask = self._detail(mask, marks, settings, refined, stop)
        return obeying(mask.unless(self._views.transparent), marks)

    def _solve(
        self, marks: Runs, settings: Settings, prior: Runs | None, finish: Finish, stop: Stop
    ) -> Runs:
        labels = [label for label in marks.areas if label > 0]
        self._make_room(len(labels) + len(prior.areas if prior else ()))
        if not prior:
            return self._afresh(marks, labels, settings, finish, stop)
        if not predicts_objects(settings):
            proposal = obeying(self._afresh(marks, labels, settings, finish, stop), marks)
            wanted = proposal.mapped(lambda values: values + BACKGROUND * (values == 0))
            changes = disobeyed(prior, wanted if labels else marks)
            return obeying(prior, touching(changes, disobeyed(prior, marks)))
        new = [label for label in labels if label not in prior.areas]
        mask = prior
        for label in new:
            found = self._afresh(marks, [label], settings, finish, stop)
            mask = found.unless(prior.without(*prior.where(marks.only(label)).areas)).over(mask)
        broad = self._broad(marks.without(*new))
        changes = self._corrector.changes(self._views.whole.frame, mask, broad, settings, finish)
        return obeying(mask, changes)

    def _make_room(self, pieces: int) -> None:
        self._refined.make_room(pieces)
        self._corrector.proposals.make_room(pieces)

    def _afresh(
        self, marks: Runs, labels: list[int], settings: Settings, finish: Finish, stop: Stop
    ) -> Runs:
        if labels and not predicts_objects(settings):
            return finish(sketch_whole(self._views.whole, marks, labels, settings))
        sketches = self.objects.sketches(marks, labels, settings, stop)
        self._make_room(len(sketches))
        masks = [finish(sketch) for sketch in sketches]
        return _stacked(masks) if masks else Runs.empty(marks.shape)

    def _broad(self, marks: Runs) -> Runs:
        """The strokes that the whole view resolves. `_detail` takes the rest."""
        parts = Parts(marks)
        return parts.chosen(~self._views.whole.too_fine(parts))

    def _detail(
        self, mask: Runs, marks: Runs, settings: Settings, finish: Finish, stop: Stop
    ) -> Runs:
        """Correct the mask round each stroke that it disobeys, in a view close enough for that."""
        views, parts = self._views, Parts(marks)
        missed = parts.under(disobeyed(mask, marks)) > _DISOBEYED_SHARE * parts.area
        self._make_room(len(mask.areas) + 2 * int(missed.sum()))
        for part in missed.nonzero()[0].tolist():
            box = parts.box(part)
            if not disobeyed(mask.clipped(box), marks.clipped(box)):
                continue
            margin = max(
                _DETAIL_MARGIN * parts.length[part], _DETAIL_STEPS * views.whole.frame.step
            )
            while True:
                if stop():
                    raise Cancelled
                frame = views.around(box, margin)
                changes = self._corrector.changes(frame, mask, marks, settings, finish)
                changes = touching(changes, marks.clipped(box))
                if not changes or not views.cuts_off(frame, changes.box):
                    break
                margin *= 2.5
            mask = obeying(mask, changes)
        return mask


def _stacked(masks: list[Runs]) -> Runs:
    """Later masks on top. Halving keeps the cost in step with the number of objects."""
    half = len(masks) // 2
    return _stacked(masks[half:]).over(_stacked(masks[:half])) if half else masks[0]
