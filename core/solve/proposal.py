"""What a predictor would change for one stroke, and how much of that SNCut&MRF takes."""

from functools import cached_property

import numpy as np

from ..arrays import Bools, Box, Doubles, Integers, Reals
from ..graph.paths import shortest_paths
from ..graph.seeds import FREE
from ..masks.runs import Runs
from ..predictors.contract import OBJECT_TOUCH_UP, Prediction, Prompt
from ..settings import Settings
from .nodes import PINNING_SHARE, cut_in_two, pixel_floors
from .reach import FULL_REACH, doubt_allowed, reach_within

_CONTESTED = 1.0  # log-odds against a node of a neighbour that the stroke touches


class Proposal:
    """A predictor's answer to one stroke, in one view, as the nodes that it would change.

    Attributes
    ----------
    odds : (nodes,) array
        The log-odds that each node should have the stroke's label.
    held : (nodes,) bool array
        The nodes that mostly have it already.
    nodes : (nodes,) bool array
        Those that would change, and are connected to the stroke.
    """

    def __init__(self, prompt: Prompt, stroke: Runs, prediction: Prediction, beta: float) -> None:
        """Find the nodes that would change. A `beta` above the default adds doubtful ones."""
        doubt = doubt_allowed(reach_within(beta, prediction.step))
        self.prompt, self.graph, self.frame = prompt, prompt.graph, prompt.view.frame
        self.odds, self._stroke = prompt.sign * prediction.odds.astype(np.float64) + doubt, stroke
        self.traced, self._step = prediction.pixel_odds is not None, prediction.step
        if prompt.mask_share is None:
            self._stroked, room = prompt.inside, np.ones(self.graph.count)
        else:
            self._stroked = prompt.cover[:, OBJECT_TOUCH_UP:].sum(axis=1)
            room = 1 - prompt.mask_share if prompt.sign > 0 else prompt.mask_share
        self.held, self._anchors = room <= 0.5, (self._stroked > 0) & (room > 0)
        if prediction.pixel_odds is None:
            self._gain: Reals | Integers = (
                room * self.graph.stats.area * (~self.held & (self.odds > 0))
            )
        else:
            self._pixel_odds = prompt.sign * prediction.pixel_odds + doubt
            wanted = self._pixel_odds > 0
            if prompt.mask is not None:
                now = prompt.mask.reduced(self.frame.step).crop(self.frame.box, dtype=bool)
                wanted &= now != (prompt.sign > 0)
            self._gain = np.bincount(self.graph.regions[wanted], minlength=self.graph.count)
        self.nodes = self.graph.attached(self._gain > 0, self._anchors)

    @property
    def area(self) -> float:
        """The number of full-size pixels that would change."""
        return float(self._gain @ self.nodes * self.frame.step**2)

    @cached_property
    def box(self) -> Box:
        """The full-size bounds of the stroke and of the pixels that would change."""
        picture, box = self.prompt.view.paint(self.graph, self.nodes), self._stroke.box
        return box.joined(picture.box.scaled(self.frame.step)) if picture else box

    @cached_property
    def _remoteness(self) -> Doubles:
        """For each proposed node, the share of the proposal that is no further from the stroke.

        Distances run along paths. With this measure the area grows in step with β, however sure
        the predictor is.
        """
        shares = np.zeros(self.graph.count)
        if (unmarked := self.nodes & ~self._anchors).any():
            touching = self.graph.touching
            steps = np.sqrt(self.graph.stats.area) * (1 + np.exp(-self.odds.clip(0)))
            steps = np.where(self.nodes, steps, np.inf).astype(np.float32)[touching.neighbours]
            path, _ = shortest_paths(touching, steps, np.flatnonzero(self._anchors))
            order = np.flatnonzero(unmarked)[np.argsort(path[unmarked], kind="stable")]
            nearer = np.cumsum(self._gain[order])
            shares[order] = nearer / nearer[-1]
        return shares

    def links(self, beta: float) -> tuple[Doubles, Bools]:
        """Return each node's log-odds of a must-link to the stroke, and whether it is barred.

        A barred node has a hard cannot-link. It is out of the stroke's reach, or it belongs to a
        neighbour that the stroke does not touch.
        """
        spared, touched = self.prompt.neighbour_shares
        odds = self.odds - _CONTESTED * touched
        return odds, ((spared > 0.5) | self._out_of_reach(beta)) & ~self.held

    def _out_of_reach(self, beta: float) -> Bools:
        if (reach := reach_within(beta, self._step)) >= FULL_REACH:
            return np.zeros(self.graph.count, bool)
        return ~self._anchors & (~self.nodes | (FULL_REACH * self._remoteness > reach))

    def target(self, settings: Settings) -> tuple[Runs, Runs]:
        """Cut the graph, and return two pictures at the view's level of what the edit changes.

        The first is 1 on the pixels that take the stroke's label. The second is 1 on the nodes
        within which refinement may move their outline.
        """
        view, graph, beta = self.prompt.view, self.graph, settings.must_link_weight
        odds, barred = self.links(beta)
        # A node that the stroke only grazes is left alone if the predictor is against it.
        grazed = (self._stroked < PINNING_SHARE) & (beta * np.tanh(-self.odds) >= 1)
        stroked = self._anchors & ~grazed & ~barred
        seeds = np.where(barred | self._anchors, 0, FREE)
        seeds[self.held | stroked] = 1
        taken = cut_in_two(graph, odds, seeds, settings)
        if not self.traced:
            reached = graph.attached(taken & (~self.held | stroked), self._anchors)
            zone = graph.grown(reached | self._anchors)
            # The nodes next to a change may hold both the old outline and the new one.
            mended = zone & self.held & (self.odds > 0) & (beta > 0)
            return view.paint(graph, reached | mended), view.paint(graph, zone)
        floors = np.where(seeds == FREE, pixel_floors(taken, self.odds), 0)
        floors[self._out_of_reach(beta)] = np.inf
        if not beta:  # with no weight on the prediction, stroked nodes stay whole
            floors[self._anchors] = -np.inf
        pixels = self._pixel_odds > floors.astype(np.float32).take(graph.regions)
        reached = graph.attached(
            np.isfinite(floors) & self.nodes | taken & ~self.held, self._anchors
        )
        zone = graph.grown(reached | self._anchors)
        return view.placed(pixels & zone.take(graph.regions)), view.paint(graph, zone)
