"""Changing an existing mask only where strokes disagree with it."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..graph.nodes import NodeGraph
from ..graph.view import Frame
from ..graph.views import Views
from ..masks.components import Parts
from ..masks.runs import Runs, combine
from ..memo import Memo
from ..predictors.contract import Predictor, Prompt
from ..refine.levels import obeying
from ..settings import Settings
from .nodes import label_nodes
from .sketch import Sketch, sided

Finish = Callable[[Sketch], Runs]

_SURROUNDINGS = 16  # working pixels round a change, so that its band sees no false edge
_ALIKE = 0.4  # of the contrast across a thin part's outline
_THIN = 10  # working pixels
_SPARE = 16


def disobeyed(mask: Runs, marks: Runs) -> Runs:
    """The marks whose pixels have another label in `mask`."""
    return combine(lambda label, mark: mark * (np.maximum(mark, 0) != label), mask, marks)


def touching(changes: Runs, marks: Runs) -> Runs:
    """The connected parts of `changes` that hold a marked pixel."""
    parts = Parts(changes)
    return parts.chosen(parts.under(marks) > 0)


class Corrector:
    def __init__(self, views: Views, predictor: Predictor) -> None:
        self._views, self._predictor = views, predictor
        self.proposals: Memo[tuple[Sketch, Runs]] = Memo(_SPARE)

    def changes(
        self, frame: Frame, mask: Runs, marks: Runs, settings: Settings, finish: Finish
    ) -> Runs:
        """What `marks` change of `mask` inside `frame`: an object's label, or BACKGROUND.

        An object takes pixels from another only if it has a stroke on that one.
        """
        mask, marks = mask.clipped(frame.extent), marks.clipped(frame.extent)
        wrong = disobeyed(mask, marks)
        gained = lost = Runs.empty(mask.shape)
        for label in sorted({*wrong.areas, *mask.where(wrong).areas} & {*mask.areas, *marks.areas}):
            if label < 0:
                continue
            change = self._of_object(
                frame, mask.only(label), sided(marks, label), label, settings, finish
            )
            protected = mask.without(*mask.where(marks.only(label)).areas)
            gained = change.only(label).unless(protected).over(gained)
            lost = change.without(label).over(lost)
        return gained.over(lost)

    def _of_object(
        self, frame: Frame, old: Runs, marks: Runs, label: int, settings: Settings, finish: Finish
    ) -> Runs:
        key = frame, old, marks, settings
        sketch, zone = self.proposals(
            key, lambda: self._propose(frame, old, marks, label, settings)
        )
        new = obeying(finish(sketch), marks)
        allowed = combine(_allowed, old, new, marks.over(zone))
        return touching(allowed, disobeyed(old, marks))

    def _propose(
        self, frame: Frame, old: Runs, marks: Runs, label: int, settings: Settings
    ) -> tuple[Sketch, Runs]:
        """The object on nodes, and the full-size zones where it may grow (> 0) or shrink (< 0)."""
        prompt = Prompt(self._views.view(frame), settings.k, marks, old)
        view, graph = prompt.view, prompt.graph
        inside = label_nodes([prompt], [self._predictor.predict(prompt)], settings) > 0
        was = view.share(graph, old) > 0.5
        wrong = disobeyed(old, marks)
        moved, zone = np.zeros((2, graph.count), np.int32)
        for value, wanted, had, opposed in (
            (label, inside, was, prompt.outside > 0),
            (-1, ~inside, ~was, prompt.inside > 0),
        ):
            anchors = view.share(graph, wrong.only(value)) > 0
            if view is not self._views.whole:
                wanted = wanted | _thin_continuation(graph, wanted, ~had & ~opposed, anchors)
            # The nodes next to a change may hold both the old outline and the new one.
            near = graph.grown(graph.attached(wanted & ~had, anchors) | anchors)
            moved[near & wanted] = value
            zone[near & ((zone == 0) | wanted)] = value
        zones = view.paint(graph, zone)
        labels = obeying(old.reduced(frame.step), view.paint(graph, moved))
        labels = labels.clipped(zones.box.grown(_SURROUNDINGS, labels.shape))
        return Sketch(frame, labels, marks), zones.enlarged(frame.step, old.shape)


def _thin_continuation(graph: NodeGraph, wanted: Array, changeable: Array, anchors: Array) -> Array:
    """The nodes that carry on a correction in its own colour, if together they are thin.

    The predictor is wary of reaching far, which would leave the end off a whisker or a wire.
    Only close views get this: on a whole photo it breaks more than it mends.
    """
    stats, changed = graph.stats, graph.attached(wanted & changeable, anchors)
    a, b = stats.first, stats.second
    outline = (changed[a] & ~wanted[b]) | (changed[b] & ~wanted[a])
    if not outline.any():
        return changed
    distance = np.linalg.norm(stats.colour - np.median(stats.colour[changed], axis=0), axis=1)
    alike = distance < _ALIKE * np.median(distance[np.where(changed[a], b, a)[outline]])
    more = graph.attached(alike & changeable, changed)
    part = more | changed
    sides = stats.length[part[a] != part[b]].sum()
    return more & (2 * stats.area[part].sum() < _THIN * sides)


def _allowed(old: Array, new: Array, zone: Array) -> Array:
    return zone * ((old != new) & ((zone > 0) == (new > 0)))
