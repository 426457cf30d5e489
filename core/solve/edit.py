"""One stroke as a local edit of one object's mask.

The predictor proposes a change, SNCut&MRF decides which nodes take it, and the
pixels that are connected to the stroke are kept.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats
from ..errors import Cancelled, Stop, never
from ..graph.view import Frame
from ..graph.views import Views
from ..masks.components import Parts, touching
from ..masks.runs import Runs
from ..memo import Memo
from ..predictors.contract import Neighbours, Predictor, Prompt, sign_of
from ..refine.smoothing import smoothing_sigma
from ..settings import BETA, Settings
from .coarse import CoarseMask
from .proposal import Proposal
from .reach import RUNG, step_of
from .zoom import closer, zoomed

_NEAR = 0.5  # of a mask part's length: a stroke further from its box is on another thing
_MARGIN_STEPS = 12  # of a coarser view's pixels round a fine stroke: about one of its nodes
_WIDENING = 2.5  # of the margin, each time that a thin change runs out of its view
_THIN = 4  # a view's pixels across a change that it cannot follow
_SURROUNDINGS = 8  # working pixels round a change, so that its band sees no false edge
_REMEMBERED = 32  # a slider replays an object's strokes, and a release repeats the last preview


class Question(NamedTuple):
    """All that an edit depends on, apart from the settings. `Segmenter.edit` describes each."""

    mask: Runs
    stroke: Runs
    earlier: Runs
    neighbours: Neighbours


class EditSolver:
    """Solves edits on one image. Its caches never change a result."""

    def __init__(self, views: Views, predictor: Predictor) -> None:
        self._views, self._predictor = views, predictor
        self._parts: Memo[Parts] = Memo(_REMEMBERED)
        self._sides: Memo[Runs] = Memo(_REMEMBERED)
        self._prompts: Memo[Prompt] = Memo(_REMEMBERED)
        self._proposals: Memo[Proposal] = Memo(_REMEMBERED)

    def edit(self, asked: Question, settings: Settings, refined: bool, cancelled: Stop) -> Runs:
        """Return 1 on the pixels that the stroke changes. `Segmenter.edit` has the guarantees."""
        mask, stroke = asked.mask, asked.stroke
        if not stroke or not _lacking(stroke, mask, sign_of(stroke)):
            return Runs.empty(mask.shape)
        proposal = self.proposal(asked, settings, cancelled)
        step, sign = proposal.frame.step, sign_of(stroke)
        target, zone = proposal.target(settings)
        parts, near = self._near(mask, stroke)
        seen = min(parts.area[near].max(initial=0), proposal.frame.side**2 / 4)
        sigma = smoothing_sigma(settings.potts_weight, (seen + sign * proposal.area) / step**2)
        box = zone.box.grown(_SURROUNDINGS + int(2 * sigma), zone.shape)
        before = mask.clipped(box.scaled(step)).reduced(step)
        labels = target.over(before) if sign > 0 else before.unless(target)
        coarse = CoarseMask(proposal.frame, labels, stroke, sigma, proposal.traced)
        after = coarse.refined(self._views, cancelled) if refined else coarse.enlarged
        if not refined:  # the mask's own outline, once reduced, would come back in steps
            zone = target.over(zone.unless(before) if sign > 0 else zone.where(before))
        zone = zone.enlarged(step, mask.shape)
        wanted = zone.where(after) if sign > 0 else zone.unless(after)
        return self.kept(wanted, asked)

    def kept(self, wanted: Runs, asked: Question) -> Runs:
        """Return the pixels of `wanted` that the stroke may change, and the stroke's own.

        This is what keeps an edit local, whatever was predicted. A pixel is kept only if it goes
        the stroke's way, is connected to it, and lies under no earlier stroke of the opposite sign
        and on no spared neighbour.
        """
        mask, stroke, earlier, neighbours = asked
        sign, own = sign_of(stroke), stroke.mapped(np.abs)
        wanted = _lacking(wanted, mask, sign).unless(self._side(earlier, -sign).clipped(wanted.box))
        if sign > 0:
            wanted = wanted.unless(self._views.transparent).unless(neighbours.spared)
        own = _lacking(own, mask, sign)
        return touching(own.over(wanted), own)

    def pull(self, asked: Question, settings: Settings) -> Floats:
        """Return the edit's links on the whole view's pixels, from −1 (against) to 1 (for)."""
        mask, proposal = asked.mask, self.proposal(asked, settings, never)
        odds, barred = proposal.links(settings.must_link_weight)
        pull = np.where(proposal.held, 0.5, np.where(barred, -1, np.tanh(odds / 2)))
        pull *= sign_of(asked.stroke)
        whole, frame = self._views.whole.frame, proposal.frame
        result = mask.reduced(whole.step).dense(np.float32) - np.float32(0.5)
        stride = whole.step // frame.step
        top, left = -frame.box.top % stride, -frame.box.left % stride
        nodes = proposal.graph.regions[top::stride, left::stride]
        y, x = (frame.box.top + top) // stride, (frame.box.left + left) // stride
        result[y : y + nodes.shape[0], x : x + nodes.shape[1]] = pull[nodes]
        return result

    def proposal(self, asked: Question, settings: Settings, cancelled: Stop) -> Proposal:
        """Return the predictor's answer, in the view that suits the stroke and what it changes."""
        beta = settings.must_link_weight
        key = asked, settings.k, max(beta, BETA.default + RUNG * step_of(beta))
        return self._proposals(key, partial(self._propose, *key, cancelled))

    def _propose(self, asked: Question, k: float, beta: float, cancelled: Stop) -> Proposal:
        """Choose a view and run the predictor in it.

        A fine stroke starts in a close view, which widens while the change runs out of it. Others
        use a view round the mask's nearby parts, or else the whole image.
        """
        mask, stroke, earlier, neighbours = asked
        views, (parts, near) = self._views, self._near(mask, stroke)
        box = parts.box(near) if near.any() else None

        def ask(frame: Frame) -> Proposal:
            if cancelled():
                raise Cancelled
            view = views.view(frame)
            if box is None or not (sign_of(stroke) < 0 or mask.clipped(frame.extent)):
                against = self._side(earlier, -1).clipped(frame.extent)
                prompt = Prompt(view, k, stroke.over(against), whole=True)
            else:
                key = frame, k, earlier, mask
                prompt = self._prompts(key, lambda: Prompt(view, k, earlier, mask))
                prompt = prompt.corrected_by(stroke)
            prompt = prompt.among(neighbours, step_of(beta))
            return Proposal(prompt, stroke, self._predictor.predict(prompt, cancelled), beta)

        wide = closer(views, views.whole.frame, box.joined(stroke.box)) if box else None
        wide = wide or views.whole.frame
        length = float(np.hypot(*stroke.box.shape))
        if wide.too_fine(sum(stroke.areas.values()) / length, length):
            margin = max(length, _MARGIN_STEPS * wide.step)
            focus = stroke.box
            while (frame := views.around(focus, margin)).level < wide.level:
                proposal = ask(frame)
                if not views.cuts_off(frame, focus := proposal.box):
                    return proposal
                if proposal.area > _THIN * wide.step * np.hypot(*focus.shape):
                    break
                margin *= _WIDENING
        proposal = ask(wide)
        if views.cuts_off(wide, proposal.box):
            proposal = ask(views.whole.frame)
        return zoomed(views, proposal, ask) if box is None else proposal

    def _near(self, mask: Runs, stroke: Runs) -> tuple[Parts, Bools]:
        """Return the mask's parts, and whether each is near enough for the stroke to correct it."""
        parts = self._parts(mask, lambda: Parts(mask))
        return parts, parts.gaps(stroke.box) <= _NEAR * parts.length * (sign_of(stroke) > 0)

    def _side(self, earlier: Runs, sign: int) -> Runs:
        """Return those of the `earlier` strokes that have this `sign`."""
        return self._sides((earlier, sign), lambda: earlier.only(sign))


def _lacking(pixels: Runs, mask: Runs, sign: int) -> Runs:
    """Return those of the `pixels` that a stroke of this `sign` would change in `mask`."""
    mask = mask.clipped(pixels.box)
    return pixels.unless(mask) if sign > 0 else pixels.where(mask)
