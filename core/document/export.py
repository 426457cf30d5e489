"""A folder's saved masks, in one of the export formats."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import Cancelled, InputError
from ..io.datasets.coco import CocoWriter
from ..io.datasets.label_pictures import MaskWriter, TiffWriter, VocWriter
from ..io.datasets.sample import Sample, Writer, unique_stems
from ..io.datasets.staging import staged
from ..io.datasets.yolo import YoloWriter
from ..io.images.reader import read_header, read_image
from ..masks.runs import Runs
from ..measure.table import TableWriter
from .folder import Folder, Status
from .work import Work

_WRITERS: dict[str, type[Writer]] = {
    "masks": MaskWriter,
    "coco": CocoWriter,
    "yolo": YoloWriter,
    "voc": VocWriter,
    "csv": TableWriter,
    "tiff": TiffWriter,
}
_MOST_THREADS = 4  # each may hold a whole decoded image


@dataclass
class Report:
    exported: int = 0
    unfinished: int = 0  # of those exported, the ones not marked as done
    skipped: list[str] = field(default_factory=list)  # a line each, naming the file and the cause

    @property
    def summary(self) -> str:
        text = f"Exported {self.exported} of {self.exported + len(self.skipped)} images"
        return f"{text} ({self.unfinished} not marked as done)." if self.unfinished else f"{text}."


def export_folder(
    folder: Folder,
    format: str,
    out: Path,
    progress: Callable[[int, int], None] = lambda done, total: None,
    cancelled: Callable[[], bool] = lambda: False,
    *,
    only_done: bool = False,
    allow_changed: bool = False,
    split_touching: bool | None = None,
) -> Report:
    """Write all or nothing into the folder `out`. For "csv", `out` may name the file itself.

    Raises `Cancelled`, or InputError if the output cannot be written. A bad image is skipped.
    """
    if format not in _WRITERS:
        raise InputError(f"format must be one of {', '.join(_WRITERS)}, not {format!r}")
    if folder.classes.problem:
        raise InputError(folder.classes.problem)
    names_file = format == "csv" and out.suffix.lower() == ".csv"
    report, results = Report(), []
    with staged(out.parent if names_file else out, folder.images) as staging:
        writer = _WRITERS[format](staging, folder.classes)
        if names_file and isinstance(writer, TableWriter):
            writer.name = out.name

        def export(image: Path, stem: str) -> tuple[bool, Any] | InputError:
            try:
                work = _saved_work(folder, image, only_done, allow_changed)
                if split_touching is not None:
                    work = replace(work, split_touching=split_touching)
                return work.done, writer.write(Sample(image, stem, work, _mask(image, work)))
            except InputError as error:
                return error.with_traceback(None)

        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
        try:
            for outcome in pool.map(export, folder.images, unique_stems(folder.images)):
                if cancelled():
                    raise Cancelled
                if isinstance(outcome, InputError):
                    report.skipped.append(str(outcome))
                else:
                    report.exported += 1
                    report.unfinished += not outcome[0]
                    results.append(outcome[1])
                progress(report.exported + len(report.skipped), len(folder.images))
        finally:
            pool.shutdown(cancel_futures=True)
        if results:
            writer.finish(results)
    return report


def _saved_work(folder: Folder, image: Path, only_done: bool, allow_changed: bool) -> Work:
    store = None if folder.status(image) == Status.NEW else folder.store(image)
    if store and store.problem:
        raise InputError(store.problem)
    if not store or not store.work or (store.work.is_blank and not store.work.done):
        raise InputError(f"{image}: nothing has been drawn on it")
    if only_done and not store.work.done:
        raise InputError(f"{image}: it is not marked as done")
    if store.changed and not (
        allow_changed and read_header(image, store.work.page).shape == store.work.shape
    ):
        raise InputError(store.change_notice)
    return store.work


def _mask(image: Path, work: Work) -> Runs:
    """Only work that was cut off between a stroke and its result needs solving."""
    if work.mask is not None:
        return work.mask
    if work.predictor:
        raise InputError(f"{image}: its assisted mask was never finished; open it in the window")
    from ..pipeline.segmenter import Segmenter
    from .solve import finished_mask

    return finished_mask(work, Segmenter(read_image(image, work.page).pixels))
