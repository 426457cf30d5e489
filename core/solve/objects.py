"""Solving all strokes at once, by the default method.

Each object is solved alone, in the view that suits it, so that a new one cannot disturb the
others. Only objects that claim the same nodes are then solved together.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Bools, Box, Doubles, Int32s, Integers
from ..errors import Cancelled, Stop, never
from ..graph.view import Frame
from ..graph.views import Views
from ..masks.components import Parts, touching
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND
from ..masks.union_find import connected_parts
from ..memo import Memo
from ..predictors.contract import Prediction, Predictor, Prompt
from ..refine.smoothing import smoothing_sigma
from ..settings import Settings
from .coarse import CoarseMask, CoarseSolver, signed_marks
from .nodes import label_nodes, pixel_floors, probabilities
from .zoom import zoomed

# Opposed strokes within this share of the side are about a node or two apart.
_CROWDED = 0.05
_SPARE = 16  # results kept beyond the current objects', for undo and for sliders


@dataclass(frozen=True)
class ObjectResult:
    """One object, solved against the background and the objects that stood in its way.

    `marks` are the strokes that it heeded, and `nodes` tells which nodes of its view it took.
    """

    label: int
    marks: Runs
    prediction: Prediction
    nodes: Bools
    mask: CoarseMask

    @property
    def frame(self) -> Frame:
        return self.mask.frame

    @property
    def box(self) -> Box:
        """The full-size bounds of the object and its strokes."""
        strokes, labels = self.marks.only(self.label).box, self.mask.labels
        return labels.box.scaled(self.frame.step).joined(strokes) if labels else strokes


class ObjectSolver(CoarseSolver):
    """Solves each object from its predicted links, and keeps the results for reuse."""

    def __init__(self, views: Views, predictor: Predictor) -> None:
        super().__init__(views)
        self._predictor = predictor
        self._results: Memo[ObjectResult] = Memo(_SPARE)
        self._groups: Memo[CoarseMask] = Memo(_SPARE)

    def masks(
        self, marks: Runs, labels: list[int], settings: Settings, cancelled: Stop
    ) -> list[CoarseMask]:
        by_frame: dict[Frame, list[ObjectResult]] = {}
        for result in self._each(marks, labels, settings, cancelled):
            by_frame.setdefault(result.frame, []).append(result)
        frames = sorted(by_frame, key=lambda frame: -frame.side)
        groups = [group for frame in frames for group in _overlapping(by_frame[frame])]
        return [self._together(group, settings) for group in groups]

    def links(self, marks: Runs, labels: list[int], settings: Settings) -> Doubles:
        odds = np.full((len(labels), self.graph(settings).count), -np.inf)
        for result in self._each(marks, labels, settings, never):
            prompt = Prompt(self._views.whole, settings.k, result.marks)
            row = odds[labels.index(result.label)]
            np.maximum(row, self._predictor.predict(prompt).odds, out=row)
        return probabilities(list(odds))

    def _each(
        self, marks: Runs, labels: list[int], settings: Settings, cancelled: Stop
    ) -> list[ObjectResult]:
        """Solve each label alone, or each group of its strokes if the predictor separates them."""
        separate = self._predictor.separate
        things = [(label, own) for label in labels for own in separate(marks.by_label[label])]
        for memo in (self._results, self._groups):  # for each alone, then against rivals
            memo.make_room(3 * (len(marks.by_label) + len(things) - len(labels)))
        results = []
        for label, own in things:
            if cancelled():
                raise Cancelled
            results.append(self._alone(marks, own, label, settings, cancelled))
        return results

    def _alone(
        self, marks: Runs, own: Runs, label: int, settings: Settings, cancelled: Stop
    ) -> ObjectResult:
        """Solve one object. Another's strokes count against it only if it would cover them."""
        against, heeded = marks.by_label.get(BACKGROUND), [label, BACKGROUND]
        while True:
            result = self._results(
                (own, against, settings),
                partial(self._zoomed, own, against, label, settings, cancelled),
            )
            if marks.by_label.keys() <= set(heeded):
                return result
            found = result.mask.enlarged
            others = marks.clipped(found.box).without(*heeded)
            if not others or not (rivals := others.where(found).areas):
                return result
            heeded += rivals
            against = signed_marks(marks.only(*heeded[1:]), label)

    def _zoomed(
        self, own: Runs, against: Runs | None, label: int, settings: Settings, cancelled: Stop
    ) -> ObjectResult:
        """Solve the strokes `own` against the strokes `against`, in ever closer views."""
        views, marks = self._views, own.over(against) if against else own

        def solve(frame: Frame) -> ObjectResult:
            prompt = Prompt(views.view(frame), settings.k, marks)
            prediction = self._predictor.predict(prompt, cancelled)
            nodes, mask = _cut([prompt], [prediction], [label], prompt.resolved, settings)
            return ObjectResult(label, marks, prediction, nodes > 0, mask)

        if gap := _crowding(marks, own.box, _CROWDED * views.whole.frame.side):
            result = solve(views.around(own.box, 3 * gap))
            if not views.cuts_off(result.frame, result.box):
                return zoomed(views, result, solve)
        return zoomed(views, solve(views.whole.frame), solve)

    def _together(self, group: list[ObjectResult], settings: Settings) -> CoarseMask:
        """Return one mask for a group of objects that claim the same nodes."""
        if len(group) == 1:
            return group[0].mask
        key = tuple(result.marks for result in group), settings
        return self._groups(key, lambda: self._contest(group, settings))

    def _contest(self, group: list[ObjectResult], settings: Settings) -> CoarseMask:
        """Share out the nodes of overlapping objects by α-expansion."""
        view = self._views.view(group[0].frame)
        prompts = [Prompt(view, settings.k, result.marks) for result in group]
        labels, marks = [result.label for result in group], Runs.empty(self._views.shape)
        for label, prompt in zip(labels, prompts, strict=True):
            marks = prompt.resolved.only(label).over(marks).over(prompt.resolved)
        return _cut(prompts, [result.prediction for result in group], labels, marks, settings)[1]


def _cut(
    prompts: list[Prompt],
    predictions: list[Prediction],
    objects: list[int],
    marks: Runs,
    settings: Settings,
) -> tuple[Integers, CoarseMask]:
    """Cut the prompts' graph, with prompt i standing for the label `objects[i]`.

    Returns each node's class as `label_nodes` gives it, and the mask that those classes paint.
    """
    view, graph, labels = prompts[0].view, prompts[0].graph, np.array([0, *objects], np.int16)
    traced = all(prediction.pixel_odds is not None for prediction in predictions)
    nodes = label_nodes(prompts, predictions, settings)
    stroked = np.array([prompt.inside > 0 for prompt in prompts])
    if traced:  # a neck can be thinner than a node, so the pixels say what is connected
        picture = view.placed(labels[_traced(graph.regions, nodes, predictions)])
        picture = touching(picture, view.paint(graph, stroked.sum(axis=0) > 0))
    else:
        nodes = graph.stroked_parts(nodes, stroked)
        picture = view.paint(graph, labels[nodes])
    if sigma := smoothing_sigma(settings.potts_weight, graph.stats.area[nodes > 0].sum()):
        areas = Parts(picture).area  # a label may have many things, and their own size counts
        sigma = smoothing_sigma(settings.potts_weight, float(areas @ areas) / max(areas.sum(), 1))
    return nodes, CoarseMask(view.frame, picture, marks, sigma, traced)


def _traced(regions: Int32s, nodes: Integers, predictions: list[Prediction]) -> Integers:
    """Return (h, w) classes that follow `pixel_odds`, except in nodes that the cut overrules."""
    pixels = np.zeros(regions.shape, np.int16)
    for index, (odds, pixel_odds, _) in enumerate(predictions, start=1):
        assert pixel_odds is not None
        chosen = nodes == index
        inside = pixel_odds > pixel_floors(chosen, odds).astype(np.float32).take(regions)
        pixels[inside & ((pixels == 0) | chosen.take(regions)) if index > 1 else inside] = index
    return pixels


def _crowding(marks: Runs, strokes: Box, limit: float) -> int:
    """Return the size in pixels of the object's `strokes` with the nearest opposed mark.

    It is 0 if there is no such mark, or if the size is above `limit`.
    """
    rows, lefts, rights, values = marks.spans
    if max(strokes.shape) > limit or values.min() > 0:
        return 0
    y, x = (strokes.top + strokes.bottom) / 2, (strokes.left + strokes.right) / 2
    gap = np.hypot(rows - y, np.clip(x, lefts, rights) - x)[values < 0].min()
    size = int(max(*strokes.shape, gap))
    return size if size <= limit else 0


def _overlapping(results: list[ObjectResult]) -> list[list[ObjectResult]]:
    """Group those objects of one view that claim the same nodes."""
    if len(results) == 1:
        return [results]
    owner, node = np.nonzero([result.nodes for result in results])
    last_owner = np.zeros(len(results[0].nodes), np.int32)
    last_owner[node] = owner
    part = connected_parts(len(results), owner.astype(np.int32), last_owner[node])
    return [[results[i] for i in np.flatnonzero(part == p)] for p in range(part.max() + 1)]
