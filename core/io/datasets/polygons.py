"""The polygons that exports write for a mask, and what simplifying them has cost."""

from collections.abc import Callable, Sequence

from ...arrays import Int32s
from ...errors import InputError

Polygons = list[Int32s]  # of one object, each as (N, 2) rows and columns


class PolygonMaker:
    """Makes one export's polygons, on any thread, and keeps account of their simplification.

    No point of an exact outline is further than `tolerance` pixels from the polygon. `overlap`
    returns the IoU of two versions of an object, as the format's readers would fill them.
    """

    def __init__(self, tolerance: float, overlap: Callable[[Polygons, Polygons], float]) -> None:
        if not 0 <= tolerance < float("inf"):
            raise InputError(f"the tolerance must be 0 or more pixels, not {tolerance!r}")
        self._tolerance, self._overlap = tolerance, overlap
        self._costs: list[tuple[int, int, float]] = []  # the points before and after, and the IoU

    def polygons(self, parts: Sequence[list[Int32s]]) -> Polygons:
        """Return one polygon for each of an object's `parts`, which are given as their rings."""
        from ...masks.outline import joined, simplified  # loads SciPy, which reading does without

        exact = [joined(rings) for rings in parts]
        if not self._tolerance:
            return exact
        found = [joined([simplified(ring, self._tolerance) for ring in rings]) for rings in parts]
        self._costs.append(
            (sum(map(len, exact)), sum(map(len, found)), self._overlap(exact, found))
        )
        return found

    @property
    def summary(self) -> str:
        """A sentence on the points that were saved and the accuracy that was lost, if any."""
        if not self._costs:
            return ""
        before, after, overlaps = zip(*self._costs, strict=True)
        return (
            f"Simplifying left {sum(after):,} of {sum(before):,} points, with an IoU of "
            f"{sum(overlaps) / len(overlaps):.3f} on average and {min(overlaps):.3f} at worst."
        )
