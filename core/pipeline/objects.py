"""The default method: each object alone at the scale that suits it, and together where they meet.

Solving objects apart is what keeps a new object from disturbing the earlier ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Array, Box
from ..errors import Cancelled
from ..graph.view import Frame
from ..graph.views import Views
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND
from ..masks.union_find import connected_parts
from ..memo import Memo
from ..predictors.contract import Predictor, Prompt, Separator, Tracer
from ..settings import Settings
from .nodes import label_nodes
from .sketch import Sketch, Stop, sided

# An object whose box is less than this share of the view's side has too few nodes for a shape.
_SMALL = 0.16
# Opposed strokes within this share of the side are about a node or two apart.
_CROWDED = 0.05
_MARGIN = 0.9  # round a small object, as a share of its size
_MOST_ZOOMS = 3
_TRACED_SMOOTHNESS = 0.25  # of γ: the full default trims thin parts that SAM has right
_TRACED_FIRMNESS = 4.0  # colours mostly roughen SAM's outline, unless the edge is crisp
_SPARE = 16  # results kept beyond the current objects', for undo and for sliders


@dataclass(frozen=True)
class Solo:
    """One object against the background, and against the objects that stood in its way."""

    label: int
    marks: Runs
    odds: Array
    nodes: Array
    sketch: Sketch


class ObjectSolver:
    def __init__(self, views: Views, predictor: Predictor) -> None:
        self._views, self._predictor = views, predictor
        self._solos: Memo[Solo] = Memo(_SPARE)
        self._groups: Memo[Sketch] = Memo(_SPARE)

    def sketches(
        self, marks: Runs, labels: Sequence[int], settings: Settings, stop: Stop
    ) -> list[Sketch]:
        """The objects of `labels`, those to be painted on top last."""
        by_frame: dict[Frame, list[Solo]] = {}
        for solo in self.solos(marks, labels, settings, stop):
            by_frame.setdefault(solo.sketch.frame, []).append(solo)
        frames = sorted(by_frame, key=lambda frame: -frame.side)
        groups = [group for frame in frames for group in _overlapping(by_frame[frame])]
        return [self._together(group, settings) for group in groups]

    def solos(
        self, marks: Runs, labels: Sequence[int], settings: Settings, stop: Stop = lambda: False
    ) -> list[Solo]:
        """One for each label or, if the predictor separates them, for each thing of a label."""
        things = [(label, marks.by_label[label]) for label in labels]
        if isinstance(predictor := self._predictor, Separator):
            things = [(label, own) for label, all_ in things for own in predictor.separate(all_)]
        for memo in (self._solos, self._groups):  # for each alone, then against rivals
            memo.make_room(3 * (len(marks.by_label) + len(things) - len(labels)))
        solos = []
        for label, own in things:
            if stop():
                raise Cancelled
            solos.append(self._solo(marks, own, label, settings))
        return solos

    def _solo(self, marks: Runs, own: Runs, label: int, settings: Settings) -> Solo:
        """Another object's strokes count against this one only where it would cover them."""
        against, heeded = marks.by_label.get(BACKGROUND), [label, BACKGROUND]
        while True:
            solo = self._solos(
                (own, against, settings), partial(self._zoomed, own, against, label, settings)
            )
            if marks.by_label.keys() <= set(heeded):
                return solo
            found = solo.sketch.enlarged
            others = marks.clipped(found.box).without(*heeded)
            if not others or not (rivals := others.where(found).areas):
                return solo
            heeded += rivals
            against = sided(marks.only(*heeded[1:]), label)

    def _zoomed(self, own: Runs, against: Runs | None, label: int, settings: Settings) -> Solo:
        """Solve in ever closer views while the object is small and stays inside them."""
        views, strokes, marks = self._views, own.box, own.over(against) if against else own
        solo = None
        if gap := _crowding(marks, strokes, _CROWDED * views.whole.frame.side):
            solo = self._within(views.around(strokes, 3 * gap), marks, label, settings)
        solo = solo or self._solve(views.whole.frame, marks, label, settings)
        for _ in range(_MOST_ZOOMS):
            frame = solo.sketch.frame
            found = solo.sketch.labels.box.scaled(frame.step)
            found = found.joined(strokes) if solo.sketch.labels else strokes
            size = max(found.shape)
            if size >= _SMALL * frame.side:
                break
            closer = views.around(found, _MARGIN * size)
            if closer == frame or not (zoomed := self._within(closer, marks, label, settings)):
                break
            solo = zoomed
        return solo

    def _within(self, frame: Frame, marks: Runs, label: int, settings: Settings) -> Solo | None:
        solo = self._solve(frame, marks, label, settings)
        labels = solo.sketch.labels
        return None if self._views.cuts_off(frame, labels.box.scaled(frame.step)) else solo

    def _solve(self, frame: Frame, marks: Runs, label: int, settings: Settings) -> Solo:
        prompt = Prompt(self._views.view(frame), settings.k, marks)
        odds = self._predictor.predict(prompt)
        nodes, sketch = self._cut([prompt], [odds], [label], prompt.marks, settings)
        return Solo(label, marks, odds, nodes > 0, sketch)

    def _cut(
        self,
        prompts: list[Prompt],
        odds: list[Array],
        objects: list[int],
        marks: Runs,
        settings: Settings,
    ) -> tuple[Array, Sketch]:
        """What `label_nodes` gives, and its picture in the labels of `objects`."""
        view, graph, labels = prompts[0].view, prompts[0].graph, np.array([0, *objects], np.int16)
        tracer = self._predictor
        if not (isinstance(tracer, Tracer) and all(map(tracer.can_trace, prompts))):
            nodes = label_nodes(prompts, odds, settings)
            return nodes, Sketch(view.frame, view.paint(graph, labels[nodes]), marks)
        gamma = _TRACED_SMOOTHNESS * settings.potts_weight
        nodes = label_nodes(prompts, odds, replace(settings, gamma=gamma, everywhere=True))
        pixels = np.zeros(graph.regions.shape, np.int16)
        for index, prompt in enumerate(prompts, start=1):
            traced = tracer.trace(prompt, nodes == index)
            if index > 1:
                traced = traced & ((pixels == 0) | (nodes == index)[graph.regions])
            pixels[traced] = labels[index]
        painted = Runs.from_dense(pixels)
        painted = painted.placed(self._views.level_shape(view.frame.level), view.frame.box)
        return nodes, Sketch(view.frame, painted, marks, _TRACED_FIRMNESS)

    def _together(self, group: list[Solo], settings: Settings) -> Sketch:
        if len(group) == 1:
            return group[0].sketch
        key = tuple(solo.marks for solo in group), settings
        return self._groups(key, lambda: self._contest(group, settings))

    def _contest(self, group: list[Solo], settings: Settings) -> Sketch:
        view = self._views.view(group[0].sketch.frame)
        prompts = [Prompt(view, settings.k, solo.marks) for solo in group]
        odds, labels = [solo.odds for solo in group], [solo.label for solo in group]
        marks = Runs.empty(self._views.shape)
        for solo, prompt in zip(group, prompts, strict=True):
            marks = prompt.marks.only(solo.label).over(marks).over(prompt.marks)
        return self._cut(prompts, odds, labels, marks, settings)[1]


def _crowding(marks: Runs, strokes: Box, limit: float) -> int:
    """The size of an object's `strokes` with the nearest opposed mark, or 0 if above `limit`."""
    rows, lefts, rights, values = marks.spans
    if max(strokes.shape) > limit or values.min() > 0:
        return 0
    y, x = (strokes.top + strokes.bottom) / 2, (strokes.left + strokes.right) / 2
    gap = np.hypot(rows - y, np.clip(x, lefts, rights) - x)[values < 0].min()
    size = int(max(*strokes.shape, gap))
    return size if size <= limit else 0


def _overlapping(solos: list[Solo]) -> list[list[Solo]]:
    """Group objects of one view that claim the same nodes."""
    owner, node = np.nonzero([solo.nodes for solo in solos])
    last_owner = np.zeros(len(solos[0].nodes), np.int32)
    last_owner[node] = owner
    part = connected_parts(len(solos), owner.astype(np.int32), last_owner[node])
    return [[solos[i] for i in np.flatnonzero(part == p)] for p in range(part.max() + 1)]
