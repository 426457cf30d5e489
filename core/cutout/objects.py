"""Which objects of a page go into a cut-out, and which strokes of the refine brush are theirs."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..document.page import Page
from ..errors import InputError
from ..image.picture import Picture
from ..masks.edges import EdgeOptions
from ..masks.objects import PageMasks
from ..masks.runs import Runs
from ..masks.stroke import Stroke


@dataclass(frozen=True)
class PageObjects:
    """A page's pixels and its solved work. The `hidden` objects are left out of cut-outs."""

    picture: Picture
    page: Page
    hidden: Set[int]

    @cached_property
    def visible(self) -> PageMasks:
        return self.page.objects.without(self.hidden)

    def subject(self) -> tuple[Runs, EdgeOptions]:
        """Return the mask and the edge of all the visible objects together."""
        if not self.visible:
            name = self.picture.path or "the image"
            raise InputError(f"{name}: its mask is empty or hidden, so nothing is cut out")
        return self.visible.picture, self._edges(self.visible.picture, set(self.visible))

    def each(self) -> Iterator[tuple[int, Runs, EdgeOptions]]:
        """Yield the id, the mask and the edge of each visible object."""
        for label, mask in self.visible.each().items():
            yield label, mask.times(label), self._edges(mask, {label})

    def _edges(self, mask: Runs, labels: Set[int]) -> EdgeOptions:
        """Return the page's edge with only the refining that is nearest to these objects."""
        edges = self.page.cutout_edges
        if edges.refined and (rest := self.page.objects.without(labels).picture):
            own = (s for s in edges.refined if not s.refines or _gap(s, mask) <= _gap(s, rest))
            return replace(edges, refined=tuple(own))
        return edges


def _gap(stroke: Stroke, mask: Runs) -> float:
    """Return about how far the mask lies from what the stroke covers, or 0 if they meet."""
    rows, lefts, rights, _ = mask.spans
    points = stroke.points[:: len(stroke.points) // 50 + 1]
    nearest = min(np.hypot(rows - y, np.clip(x, lefts, rights) - x).min() for x, y in points)
    return max(float(nearest) - stroke.radius, 0)
