"""Counting the separate regions that the measurements will list."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLabel

from scribblecut.core.masks.runs import Runs
from scribblecut.core.measure.region_options import FORMAT_1_SPLIT, RegionOptions

from ..background.worker import Failed, Worker
from ..editor import Editor

_MOST_OUTLINED = 2**16 - 2  # the canvas numbers what it outlines in 16 bits


class RegionCount(QLabel):
    """`pieces` is the current mask as numbered regions, with each one's object, once counted."""

    changed = Signal()

    def __init__(self, editor: Editor, failed: Failed) -> None:
        super().__init__()
        self.setObjectName("faint")
        self.setToolTip("Each region gets a row of its own in the measurements")
        self._editor = editor
        self._worker = Worker(self, "regions", failed)
        self._wanted: object = None
        self.pieces: tuple[Runs, dict[int, int]] | None = None
        editor.changed.connect(self._review)

    def _review(self) -> None:
        work, page = self._editor.work, self._editor.page
        counting = page is not None and page.settings.everywhere
        wanted = None
        if work and page and counting and page.solved:
            wanted = page.labels, work.split_touching
        self.setVisible(counting)
        if wanted != self._wanted:
            self._wanted, self.pieces = wanted, None
            if wanted is not None:
                self._worker.replace(partial(_pieces, *wanted), partial(self._take, wanted))
            self.changed.emit()

    def _take(self, made_for: object, pieces: tuple[Runs, dict[int, int]]) -> None:
        if made_for == self._wanted:
            count = len(pieces[1])
            self.setText("1 region" if count == 1 else f"{count:,} regions")
            self.pieces = pieces if count <= _MOST_OUTLINED else None
            self.changed.emit()


def _pieces(mask: Runs, split: bool) -> tuple[Runs, dict[int, int]]:
    from scribblecut.core.masks.regions import region_labels
    from scribblecut.core.measure.instances import measured_regions

    regions = measured_regions(mask, RegionOptions(FORMAT_1_SPLIT if split else None))
    objects = region_labels(regions, mask)
    return regions, {region: int(objects[region]) for region in regions.areas}
