"""One stroke as a local edit of one object's mask.

The predictor proposes a change, the cut decides how much of it the stroke reaches, and the
pixels that are connected to the stroke are kept.
"""

from functools import cached_property, partial

import numpy as np

from ..arrays import Array, Box
from ..errors import Cancelled
from ..graph.paths import shortest_paths
from ..graph.potts import FREE, minimise_potts
from ..graph.view import Frame
from ..graph.views import Views
from ..masks.components import Parts, touching
from ..masks.runs import Runs
from ..memo import Memo
from ..predictors.contract import OBJECT, OBJECT_TOUCH_UP, Prediction, Predictor, Prompt
from ..refine.smoothing import smoothing_sigma
from ..settings import DEFAULT_METHOD, METHODS, Settings
from .coarse import CoarseMask, Stop
from .nodes import PINNING_SHARE, node_smoothness
from .zoom import closer, zoomed

_USUAL_BETA = METHODS[DEFAULT_METHOD].beta.default  # type: ignore[union-attr]
_FULL_REACH = 2.5  # the β that takes the last proposed node, with room to spare at the default
_DOUBT = 4.0  # log-odds against a node for each e-fold of β beyond the default that it needs
_WEAKEST = 0.3  # β times a link, below which not even smoothness may change a node
_SMOOTHNESS = 0.25  # of the nodes' Potts weight: all of it would outpull β on a flat object
_ALIKE = 0.4  # of the contrast across a thin part's outline
_THINNEST = 10  # working pixels
_NEAR = 0.5  # of a mask part's length: a stroke further from its box is on another thing
_MARGIN_STEPS = 12  # of a coarser view's pixels round a fine stroke: about one of its nodes
_MARGINS = 0.25, 1.0  # and this share of its length, for a correction and for a first stroke
_WIDENING = 2.5  # of the margin, each time that a thin change runs out of its view
_THIN = 4  # a view's pixels across a change that it cannot follow
_SURROUNDINGS = 8  # working pixels round a change, so that its band sees no false edge
_REMEMBERED = 32  # a slider replays an object's strokes, and a release repeats the last preview


class Proposal:
    """What a predictor would change for one stroke, in one view.

    Attributes
    ----------
    odds : (nodes,) array
        The log-odds that each node should have the stroke's label.
    stroked, room : (nodes,) arrays
        Each node's share under the stroke, and its share that has not that label yet.
    nodes : (nodes,) bool array
        Those that would change, and are connected to the stroke.
    """

    def __init__(self, prompt: Prompt, stroke: Runs, prediction: Prediction) -> None:
        self.prompt, self.stroke = prompt, stroke
        self.view, self.graph, self.frame = prompt.view, prompt.graph, prompt.view.frame
        self.sign = sign = _sign(stroke)
        self.odds = sign * prediction.odds.astype(np.float64)
        self.pixel_odds = None if prediction.pixel_odds is None else sign * prediction.pixel_odds
        share = np.zeros(self.graph.count) if prompt.mask_share is None else prompt.mask_share
        self.room = 1 - share if sign > 0 else share
        self.stroked = prompt.cover[:, [OBJECT, OBJECT_TOUCH_UP]].sum(axis=1)
        if prompt.mask is not None:
            self.stroked = prompt.cover[:, OBJECT_TOUCH_UP:].sum(axis=1)
        self._anchors = (self.stroked > 0) & (self.room > 0)
        if self.pixel_odds is None:
            if prompt.mask is not None and self.frame.extent.shape < self.view.shape:
                self.odds = np.where(self._thin_continuation(), self.odds.clip(1), self.odds)
            self._gain = self.room * (self.room > 0.5) * (self.odds > 0)
        else:
            self._gain = self._traced_gain(self.pixel_odds > 0)
        self.nodes = self.graph.attached(self._gain > 0, self._anchors)

    def _thin_continuation(self) -> Array:
        """The nodes that carry on a correction in its own colour, if together they are thin."""
        graph, stats, wanted = self.graph, self.graph.stats, self.odds > 0
        changed = graph.attached(wanted & (self.room > 0.5), self._anchors)
        a, b = stats.first, stats.second
        outline = (changed[a] & ~wanted[b]) | (changed[b] & ~wanted[a])
        if not outline.any():
            return changed
        distance = np.linalg.norm(stats.colour - np.median(stats.colour[changed], axis=0), axis=1)
        alike = distance < _ALIKE * np.median(distance[np.where(changed[a], b, a)[outline]])
        more = graph.attached(alike & (self.room > 0.5), changed)
        part = more | changed
        sides = stats.length[part[a] != part[b]].sum()
        return more & (2 * stats.area[part].sum() < _THINNEST * sides)

    def _traced_gain(self, wanted: Array) -> Array:
        """Each node's share that is among the (h, w) `wanted` pixels and would change."""
        if (mask := self.prompt.mask) is not None:
            now = mask.reduced(self.frame.step).crop(self.frame.box, dtype=bool)
            wanted = wanted & (now != (self.sign > 0))
        return np.bincount(self.graph.regions[wanted], None, self.graph.count) / self._area

    @property
    def _area(self) -> Array:
        return self.graph.stats.area

    @cached_property
    def picture(self) -> Runs:
        """The proposed nodes at the view's level."""
        return self.view.paint(self.graph, self.nodes)

    @property
    def box(self) -> Box:
        """The full-size bounds of the stroke and what it would change."""
        box = self.stroke.box
        return box.joined(self.picture.box.scaled(self.frame.step)) if self.picture else box

    @cached_property
    def links(self) -> Array:
        """Each node's must-link to the stroke. The cut takes a node once β times this passes 1.

        A proposed node's link falls with the share of the proposal that lies nearer along paths,
        so that the area grows in step with β however sure the predictor is.
        """
        links = np.exp(self.odds.clip(max=0) / _DOUBT) / _USUAL_BETA * (self.odds <= 0)
        if self.nodes.any():
            touching = self.graph.touching
            steps = np.sqrt(self._area) * (1 + np.exp(-self.odds.clip(0))) / 2
            steps = np.where(self.nodes, steps, np.inf).astype(np.float32)[touching.neighbours]
            sources = np.flatnonzero(self._anchors).astype(np.int32)
            path, _ = shortest_paths(touching.starts, touching.neighbours, steps, sources, True)
            order = np.flatnonzero(self.nodes)[np.argsort(path[self.nodes], kind="stable")]
            nearer = np.cumsum((self._gain * self._area)[order])
            links[order] = nearer[-1] / (_FULL_REACH * nearer)
        return links

    def pull(self, beta: float) -> Array:
        """Each node's links to the stroke's label less its links to its present one.

        An unmarked node is linked to its present label at unit weight, and a stroked one to the
        stroke's. Predicted must-links and cannot-links weigh β.
        """
        under = 1 + beta * np.tanh(self.odds.clip(max=0)) * (self.stroked < PINNING_SHARE)
        return np.where(self._anchors, under, beta * self.links - 1)

    def reached(self, settings: Settings) -> Array:
        """The nodes that the cut gives the stroke's label."""
        pull, held = self.pull(settings.must_link_weight), self.room <= 0.5
        if self.pixel_odds is not None:  # smoothness among nodes would only roughen its outline
            taken = (pull > 0) | (self._anchors & self.nodes)
            return self.graph.attached(taken, self._anchors)
        seeds = np.where(held | self._anchors | (pull < _WEAKEST - 1), held | (pull > 0), FREE)
        costs = np.zeros((len(pull), 2))
        costs[:, 1] = -pull * self._area / max(self._area[held | self.nodes].sum(), 1)
        potts = self.graph.potts.scaled(_SMOOTHNESS * node_smoothness(settings))
        taken = minimise_potts(costs, potts, seeds, seeds) > 0
        return self.graph.attached(taken & (~held | self._anchors & (pull > 0)), self._anchors)

    def target(self, settings: Settings) -> tuple[Runs, Runs]:
        """At the view's level: the pixels that take the stroke's label, and the zone of nodes
        within which refinement may move their outline."""
        graph, beta = self.graph, settings.must_link_weight
        reached = self.reached(settings)
        zone = graph.grown(reached | self._anchors)
        if self.pixel_odds is None:
            # The nodes next to a change may hold both the old outline and the new one.
            mended = zone & (self.room <= 0.5) & (self.odds > 0) & (beta > 0)
            return self.view.paint(graph, reached | mended), self.view.paint(graph, zone)
        least = -_DOUBT * np.log(max(beta / _USUAL_BETA, 1))
        whole = self._anchors & (beta * (1 - self._gain / self.room.clip(1e-9)) < 1) & (beta < 1)
        floor = np.where(whole, -np.inf, np.where(reached, least, np.inf)).astype(np.float32)
        pixels = self.pixel_odds > floor.take(graph.regions)
        return self.view.placed(pixels), self.view.paint(graph, zone)


class Editor:
    """Every cache here is keyed by all that its value depends on."""

    def __init__(self, views: Views, predictor: Predictor) -> None:
        self._views, self._predictor = views, predictor
        self._parts: Memo[Parts] = Memo(_REMEMBERED)
        self._sides: Memo[Runs] = Memo(_REMEMBERED)
        self._prompts: Memo[Prompt] = Memo(_REMEMBERED)
        self._proposals: Memo[Proposal] = Memo(_REMEMBERED)

    def edit(
        self, mask: Runs, stroke: Runs, earlier: Runs, settings: Settings, refined: bool, stop: Stop
    ) -> Runs:
        """1 on the pixels that change. `Segmenter.edit` has the guarantees."""
        if not stroke or not _lacking(stroke, mask, _sign(stroke)):
            return Runs.empty(mask.shape)
        proposal = self.proposal(mask, stroke, earlier, settings.k, stop)
        step, sign = proposal.frame.step, proposal.sign
        target, zone = proposal.target(settings)
        area = mask.areas.get(1, 0) / step**2 + sign * target.areas.get(1, 0)
        sigma = smoothing_sigma(settings.potts_weight, area)
        box = zone.box.grown(_SURROUNDINGS + int(2 * sigma), zone.shape)
        before = mask.clipped(box.scaled(step)).reduced(step)
        labels = target.over(before) if sign > 0 else before.unless(target)
        coarse = CoarseMask(proposal.frame, labels, stroke, sigma, proposal.pixel_odds is not None)
        after = coarse.refined(self._views, stop) if refined else coarse.enlarged
        if not refined:  # the mask's own outline, once reduced, would come back in steps
            zone = target.over(zone.unless(before) if sign > 0 else zone.where(before))
        zone = zone.enlarged(step, mask.shape)
        wanted = zone.where(after) if sign > 0 else zone.unless(after)
        return self.kept(wanted, mask, stroke, earlier)

    def kept(self, wanted: Runs, mask: Runs, stroke: Runs, earlier: Runs) -> Runs:
        """The part of `wanted` that `stroke` may change, and the stroke's own pixels."""
        sign, own = _sign(stroke), stroke.mapped(np.abs)
        wanted = _lacking(wanted, mask, sign).unless(self._side(earlier, -sign).clipped(wanted.box))
        if sign > 0:
            wanted = wanted.unless(self._views.transparent)
        own = _lacking(own, mask, sign)
        return touching(own.over(wanted), own)

    def pull(self, mask: Runs, stroke: Runs, earlier: Runs, settings: Settings) -> Array:
        """For the whole view's (h, w) pixels, their links: from −1, against the object, to 1."""
        proposal = self.proposal(mask, stroke, earlier, settings.k, lambda: False)
        pull = proposal.pull(settings.must_link_weight)
        pull = np.where(proposal.room > 0.5, np.tanh(pull), 1 / 2 + (pull > 0) / 2) * proposal.sign
        whole, frame = self._views.whole.frame, proposal.frame
        result = mask.reduced(whole.step).dense(np.float32) - np.float32(0.5)
        stride = whole.step // frame.step
        top, left = -frame.box.top % stride, -frame.box.left % stride
        nodes = proposal.graph.regions[top::stride, left::stride]
        y, x = (frame.box.top + top) // stride, (frame.box.left + left) // stride
        result[y : y + nodes.shape[0], x : x + nodes.shape[1]] = pull[nodes]
        return result

    def proposal(self, mask: Runs, stroke: Runs, earlier: Runs, k: float, stop: Stop) -> Proposal:
        """The predictor's answer, in the view that suits the stroke and what it changes."""
        key = mask, stroke, earlier, k
        return self._proposals(key, partial(self._propose, mask, stroke, earlier, k, stop))

    def _propose(self, mask: Runs, stroke: Runs, earlier: Runs, k: float, stop: Stop) -> Proposal:
        views, box = self._views, self._near(mask, stroke)
        marks = earlier if box else stroke.over(self._side(earlier, -1))

        def ask(frame: Frame) -> Proposal:
            if stop():
                raise Cancelled
            view = views.view(frame)
            if box is None:
                prompt = Prompt(view, k, marks, whole=True)
            else:
                prompt = self._prompts(
                    (frame, k, marks, mask), lambda: Prompt(view, k, marks, mask)
                ).corrected_by(stroke)
            return Proposal(prompt, stroke, self._predictor.predict(prompt))

        wide = closer(views, views.whole.frame, box.joined(stroke.box)) if box else None
        wide = wide or views.whole.frame
        length = float(np.hypot(*stroke.box.shape))
        if wide.too_fine(sum(stroke.areas.values()) / length, length):
            margin = max(_MARGINS[box is None] * length, _MARGIN_STEPS * wide.step)
            focus = stroke.box
            while (frame := views.around(focus, margin)).level < wide.level:
                proposal = ask(frame)
                if not views.cuts_off(frame, focus := proposal.box):
                    return proposal
                area = proposal.picture.areas.get(1, 0) * frame.step**2
                if area > _THIN * wide.step * np.hypot(*focus.shape):
                    break
                margin *= _WIDENING
        proposal = ask(wide)
        if views.cuts_off(wide, proposal.box):
            proposal = ask(views.whole.frame)
        return zoomed(views, proposal, ask) if box is None else proposal

    def _near(self, mask: Runs, stroke: Runs) -> Box | None:
        """The bounds of the mask's parts that the stroke may be correcting, if there are any."""
        parts = self._parts(mask, lambda: Parts(mask))
        near = parts.gaps(stroke.box) <= _NEAR * parts.length * (_sign(stroke) > 0)
        return parts.box(near) if near.any() else None

    def _side(self, earlier: Runs, sign: int) -> Runs:
        return self._sides((earlier, sign), lambda: earlier.only(sign))


def _sign(stroke: Runs) -> int:
    return 1 if stroke.values.max() > 0 else -1


def _lacking(pixels: Runs, mask: Runs, sign: int) -> Runs:
    """The `pixels` that a stroke of this `sign` would change."""
    mask = mask.clipped(pixels.box)
    return pixels.unless(mask) if sign > 0 else pixels.where(mask)
