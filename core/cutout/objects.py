"""Which objects of a page go into a cut-out, and which strokes of the refine brush are theirs."""

from collections.abc import Collection, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import InputError
from ..image.picture import Picture
from ..masks.edges import EdgeOptions
from ..masks.objects import Masks, chosen, flatten
from ..masks.runs import Runs
from ..masks.stroke import Stroke


@dataclass(frozen=True)
class PageObjects:
    """The objects of one page, from which a cut-out takes all that are visible, or only some.

    `masks` has each object whole, and `kept` is 0 on the regions that were filtered out.
    """

    picture: Picture
    masks: Masks
    hidden: Set[int]
    kept: Runs
    edges: EdgeOptions

    @cached_property
    def visible(self) -> Masks:
        shown = {n: self.masks[n].where(self.kept) for n in sorted(self.masks.keys() - self.hidden)}
        return {label: mask for label, mask in shown.items() if mask}

    def subject(self, labels: Collection[int] = ()) -> tuple[Runs, EdgeOptions]:
        """Return one mask of the visible objects in `labels`, or of all, and its edge options.

        A refine stroke is left out of the options if it lies nearer to another object.
        """
        if not self.visible:
            name = self.picture.path or "the image"
            raise InputError(f"{name}: its mask is empty or hidden, so nothing is cut out")
        masks = chosen(self.visible, labels or self.visible)
        mask, refined = flatten(masks, self.kept.shape), self.edges.refined
        if refined and (others := chosen(self.masks, self.masks.keys() - masks.keys())):
            rest = flatten(others, mask.shape)
            refined = tuple(s for s in refined if not s.refines or _gap(s, mask) <= _gap(s, rest))
        return mask, replace(self.edges, refined=refined)


def _gap(stroke: Stroke, mask: Runs) -> float:
    """Estimate how many pixels lie between the mask and the stroke, or give 0 if they meet."""
    rows, lefts, rights, _ = mask.spans
    points = stroke.points[:: len(stroke.points) // 50 + 1]
    nearest = min(np.hypot(rows - y, np.clip(x, lefts, rights) - x).min() for x, y in points)
    return max(float(nearest) - stroke.radius, 0)
