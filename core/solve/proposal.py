"""What a predictor would change for one stroke, and how much of that the cut lets it reach."""

from functools import cached_property

import numpy as np

from ..arrays import Bools, Box, Doubles, Integers, Reals
from ..graph.paths import shortest_paths
from ..graph.potts import minimise_potts
from ..graph.seeds import FREE
from ..masks.runs import Runs
from ..predictors.contract import OBJECT_TOUCH_UP, Prediction, Prompt
from ..settings import BETA, Settings
from .nodes import PINNING_SHARE, node_smoothness

_FULL_REACH = 2.5  # the β that takes the last proposed node, with room to spare at the default
_DOUBT = 4.0  # log-odds against a node for each e-fold of β beyond the default that it needs
_WEAKEST = 0.3  # β times a link, below which not even smoothness may change a node
_SMOOTHNESS = 0.25  # of the nodes' Potts weight: all of it would outpull β on a flat object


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

    def __init__(self, prompt: Prompt, stroke: Runs, prediction: Prediction) -> None:
        self.prompt, self.graph, self.frame = prompt, prompt.graph, prompt.view.frame
        self.odds, self._stroke = prompt.sign * prediction.odds.astype(np.float64), stroke
        self.traced = prediction.pixel_odds is not None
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
            self._pixel_odds = prompt.sign * prediction.pixel_odds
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
    def must_links(self) -> Doubles:
        """Each node's link to the stroke. The cut takes a node once β times its link passes 1.

        A proposed node's link falls with the share of the proposal that lies nearer along paths,
        so that the area grows in step with β however sure the predictor is.
        """
        links = np.exp(self.odds.clip(max=0) / _DOUBT) / BETA.default * (self.odds <= 0)
        if (unmarked := self.nodes & ~self._anchors).any():
            touching = self.graph.touching
            steps = np.sqrt(self.graph.stats.area) * (1 + np.exp(-self.odds.clip(0)))
            steps = np.where(self.nodes, steps, np.inf).astype(np.float32)[touching.neighbours]
            path, _ = shortest_paths(touching, steps, np.flatnonzero(self._anchors))
            order = np.flatnonzero(unmarked)[np.argsort(path[unmarked], kind="stable")]
            nearer = np.cumsum(self._gain[order])
            links[order] = nearer[-1] / (_FULL_REACH * nearer)
        return links

    def pull(self, beta: float) -> Doubles:
        """Return each node's links to the stroke's label, less its links to the other label.

        An unmarked node is linked to its present label at unit weight, and a stroked one to the
        stroke's. Predicted must-links and cannot-links weigh β.
        """
        cannot_links = np.tanh(-self.odds.clip(max=0)) * (self._stroked < PINNING_SHARE)
        return np.where(self._anchors, 1 - beta * cannot_links, beta * self.must_links - 1)

    def reached(self, settings: Settings) -> Bools:
        """Tell for each node whether the cut gives it the stroke's label."""
        pull, area, held = self.pull(settings.must_link_weight), self.graph.stats.area, self.held
        if self.traced:  # smoothness among nodes would only roughen the pixels' outline
            return self.graph.attached((pull > 0) | (self._anchors & self.nodes), self._anchors)
        seeds = np.where(held | self._anchors | (pull < _WEAKEST - 1), held | (pull > 0), FREE)
        costs = np.zeros((len(pull), 2))
        costs[:, 1] = -pull * area / max(area[held | self.nodes].sum(), 1)
        potts = self.graph.potts.scaled(_SMOOTHNESS * node_smoothness(settings))
        taken = minimise_potts(costs, potts, seeds, seeds) > 0
        return self.graph.attached(taken & (~held | self._anchors & (pull > 0)), self._anchors)

    def target(self, settings: Settings) -> tuple[Runs, Runs]:
        """Return two pictures at the view's level, which say what the edit changes.

        The first is 1 on the pixels that take the stroke's label. The second is 1 on the nodes
        within which refinement may move their outline.
        """
        view, graph, beta = self.prompt.view, self.graph, settings.must_link_weight
        reached = self.reached(settings)
        zone = graph.grown(reached | self._anchors)
        if not self.traced:
            # The nodes next to a change may hold both the old outline and the new one.
            mended = zone & self.held & (self.odds > 0) & (beta > 0)
            return view.paint(graph, reached | mended), view.paint(graph, zone)
        least = np.where(reached, -_DOUBT * np.log(max(beta / BETA.default, 1)), np.inf)
        if not beta:  # with no weight on the prediction, stroked nodes stay whole
            least[self._anchors] = -np.inf
        pixels = self._pixel_odds > least.astype(np.float32).take(graph.regions)
        return view.placed(pixels), view.paint(graph, zone)
