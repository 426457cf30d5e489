"""Where the user has had a say in a cut-out. Of two strokes on a pixel, the later counts."""

from typing import NamedTuple

from ..masks.edges import EdgeOptions
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND


class Marks(NamedTuple):
    """Three masks of 0 and 1, which say how the edge is made in each place."""

    brushed: Runs  # under the refine brush
    settled: Runs  # marked as background or set exactly, so the mask has the last word
    plain: Runs  # settled or rubbed out, so the edge is the fitted curve

    @classmethod
    def of(cls, edges: EdgeOptions, shape: tuple[int, int]) -> "Marks":
        if not (edges.refined or edges.imported or any(not s.refines for s in edges.drawn)):
            return cls(*[Runs.empty(shape)] * 3)
        from ..masks.raster import rasterise  # loads numba

        refined, overruled = rasterise(edges.refined, shape)
        brushed = refined.unless(overruled).mapped(lambda labels: labels > 0)
        marks, exact = rasterise(edges.drawn, shape, edges.imported)
        settled = exact.over(marks.only(BACKGROUND)).unless(brushed)
        plain = settled.over(overruled).over(refined.only(BACKGROUND))
        return cls(brushed, *(part.mapped(lambda labels: labels != 0) for part in (settled, plain)))
