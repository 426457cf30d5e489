"""A folder's saved masks, in one of the export formats."""

from collections import Counter
from collections.abc import Container, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..cutout.layout import CutoutOptions
from ..errors import Cancelled, InputError, Progress, Stop, never
from ..io.datasets.formats import export_formats
from ..io.datasets.names import Names
from ..io.datasets.record import ExportSource
from ..io.datasets.sample import IGNORE, Category, Sample
from ..io.datasets.split import TRAIN, VAL, Split
from ..io.datasets.staging import staged
from ..io.datasets.writer import ExportRequest, TrainingWriter
from ..workers import worker_count
from .classes import describe_usage
from .document import Document
from .folder import Folder
from .outputs import WorkFinder
from .placements import current_placements

_MOST_THREADS = 4  # each may hold a whole decoded image


@dataclass
class Report:
    """What an export wrote. `warnings` are sentences on what would spoil training on it."""

    exported: int = 0
    unfinished: int = 0  # of those exported, the ones not marked as done
    suggestions: int = 0  # objects in them that the program suggested, and nobody has reviewed
    validation: int = 0  # of those exported, the ones set apart
    crowds: int = 0  # instances that are marked as crowds
    skipped: list[str] = field(default_factory=list)  # a line each, naming the file and the cause
    warnings: list[str] = field(default_factory=list)
    objects: Counter[str] = field(default_factory=Counter)  # by class, once for each page
    images: Counter[str] = field(default_factory=Counter)  # by class, those that have it
    remark: str = ""  # what the format's writer has to add

    @property
    def summary(self) -> str:
        text = f"Exported {self.exported} of {self.exported + len(self.skipped)} images"
        counts = {"not marked as done": self.unfinished, "for validation": self.validation}
        counts["crowd" if self.crowds == 1 else "crowds"] = self.crowds
        counts[f"unreviewed suggestion{'s' * (self.suggestions != 1)}"] = self.suggestions
        notes = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
        text = f"{text} ({notes})." if notes else f"{text}."
        return f"{text} {self.remark}".strip()

    @property
    def class_counts(self) -> list[str]:
        """A text such as `cat: 12 objects on 3 images` for each class, the most frequent first."""
        counts = self.objects.most_common()
        return [f"{name}: {describe_usage(count, self.images[name])}" for name, count in counts]


class _Written(NamedTuple):
    """What the export keeps of one image once its files are written."""

    done: bool
    classes: Counter[str]  # the number of objects, by their class's name
    crowds: int
    bare_boxes: int
    suggestions: int
    is_frame: bool
    results: list[Any]  # for the writer's `finish`


def export_folder(
    folder: Folder,
    format: str,
    out: Path,
    progress: Progress = lambda done, total: None,
    cancelled: Stop = never,
    *,
    only_done: bool = False,
    allow_changed: bool = False,
    split_touching: bool | None = None,
    only: Path | None = None,
    confirmed: bool = False,
    validation: float | None = None,
    seed: int = 0,
    cutouts: CutoutOptions | None = None,
    polygons: bool = False,
    tolerance: float = 0,
) -> Report:
    """Write all or nothing into the folder `out`. For a table, `out` may name the file itself.

    It replaces this folder's earlier export in that format, and no other file unless the user has
    `confirmed` that. `only` is the one image to export, if not all. For COCO, YOLO and VOC, about
    the share `validation` of the images is set apart, as drawn with `seed`. A split that the
    images came with is kept, unless `validation` is 0. COCO's masks are `polygons` on request. A
    `tolerance`, in pixels, asks for polygons too, and simplifies them.

    Raises `Cancelled`, or InputError if the output cannot be written. A bad image is skipped.
    """
    formats = export_formats()
    if format not in formats:
        raise InputError(f"format must be one of {', '.join(formats)}, not {format!r}")
    if validation and not formats[format].splits:
        splitting = ", ".join(name for name, writes in formats.items() if writes.splits)
        raise InputError(f"only {splitting} can be split for validation")
    polygons = polygons or bool(tolerance)
    if polygons and formats[format].polygons == "never":
        having = " and ".join(name for name, each in formats.items() if each.polygons != "never")
        raise InputError(f"only {having} hold polygons")
    if folder.classes.problem:
        raise InputError(folder.classes.problem)
    report, results, images = Report(), [], [only] if only else folder.images
    names, split = Names(folder.path, images), Split(validation, seed)

    def categories() -> list[Category]:
        # All the work is read for this, since it may bring classes that the list lacks.
        return listed_categories(folder, folder.class_counts(cancelled))

    request = ExportRequest(
        format, out, names, categories, cancelled, cutouts, polygons, tolerance, only_done
    )
    writer = formats[format].load()(request)
    source = ExportSource(writer.kind, folder.path, folder.images, only)
    written: dict[Path, _Written] = {}
    with staged(writer.folder, source, WorkFinder().has_work, confirmed=confirmed) as staging:

        def export(image: Path) -> _Written | InputError:
            try:
                samples = saved_samples(folder, image, only_done, allow_changed, split_touching)
                with staging.part() as part:
                    return _written(samples, writer.write(part, samples))
            except InputError as error:
                return error.with_traceback(None)

        pool = ThreadPoolExecutor(worker_count(_MOST_THREADS))
        try:
            for image, outcome in zip(images, pool.map(export, images), strict=True):
                if cancelled():
                    raise Cancelled
                if isinstance(outcome, InputError):
                    report.skipped.append(str(outcome))
                    results += writer.skip(image, folder.status(image))
                else:
                    written[image] = outcome
                    report.exported += 1
                    report.unfinished += not outcome.done
                    report.crowds += outcome.crowds
                    report.objects.update(outcome.classes)
                    report.images.update(outcome.classes.keys())
                    report.suggestions += outcome.suggestions
                    results += outcome.results
                progress(report.exported + len(report.skipped), len(images))
        finally:
            pool.shutdown(cancel_futures=True)
        if report.exported and isinstance(writer, TrainingWriter):
            sides = _sides(folder, split, written, cancelled)
            writer.sides = {names.in_folder(image): side for image, side in sides.items()}
            report.validation = list(sides.values()).count(VAL)
            report.warnings += _split_warnings(writer, split, sides, written)
        if report.exported:
            writer.finish(staging, results)
    if bare := sum(each.bare_boxes for each in written.values()):
        report.warnings.append(f"Imported boxes that have no mask yet were left out: {bare:,}.")
    report.remark = writer.summary
    if report.crowds and writer.crowd_warning:
        report.warnings.append(writer.crowd_warning)
    return report


def _written(samples: list[Sample], results: list[Any]) -> _Written:
    """Return what the report and the split need to know of one image's samples."""
    return _Written(
        all(sample.done for sample in samples),
        Counter(s.categories[n].name for s in samples for n in s.classes.values()),
        sum(o.crowd and o.id in s.classes for s in samples for o in s.work.objects),
        sum(len(sample.content.bare_boxes) for sample in samples if not sample.done),
        sum(len(sample.content.suggested_ids) for sample in samples if not sample.done),
        any(sample.is_frame for sample in samples),
        results,
    )


def _sides(
    folder: Folder, split: Split, written: Mapping[Path, _Written], cancelled: Stop
) -> dict[Path, str]:
    """Return the side of each image that has been `written`."""
    if split.share == 0:
        return dict.fromkeys(written, TRAIN)
    placements = current_placements(folder, cancelled, draws=bool(split.share))
    classes = {folder.name_of(image): set(each.classes) for image, each in written.items()}
    frames = {folder.name_of(image) for image, each in written.items() if each.is_frame}
    sides = split.sides(classes, placements, frames)
    return {image: sides[folder.name_of(image)] for image in written}


def _split_warnings(
    writer: TrainingWriter,
    split: Split,
    sides: Mapping[Path, str],
    written: Mapping[Path, _Written],
) -> list[str]:
    """Return a sentence for each way in which the split would mislead a trainer."""
    warnings, classes = [], {image: each.classes for image, each in written.items()}
    trained = {name for image in classes if sides[image] == TRAIN for name in classes[image]}
    if untrained := sorted(set().union(*classes.values()) - trained):
        listed = ", ".join(map(repr, untrained))
        warnings.append(f"In the split that the images came with, no training image has {listed}.")
    clips = {image.parent for image, each in written.items() if each.is_frame}
    placed = {(image.parent, side) for image, side in sides.items()}
    if any({(clip, TRAIN), (clip, VAL)} <= placed for clip in clips):
        warnings.append("One clip has frames on both sides, so its score will be too good.")
    if VAL not in sides.values():
        if split.share:
            warnings.append("No image can be spared for validation without leaving a class out.")
        if writer.needs_validation:
            warnings.append("Validation will use the training images, so its score means nothing.")
    return warnings


def listed_categories(folder: Folder, used: Container[int]) -> list[Category]:
    """Return the classes in their list's order, without the default one unless its id is `used`."""
    classes = [c for c in folder.classes.all if c.id in used or not c.is_default]
    classes = [c for c in classes if c.name != IGNORE]
    return [
        Category(c.id, c.name, c.colour, c.coco_id, c.supercategory)
        for c in classes or folder.classes.all
    ]


def saved_samples(
    folder: Folder,
    image: Path,
    only_done: bool = False,
    allow_changed: bool = False,
    split_touching: bool | None = None,
) -> list[Sample]:
    """Return a sample for each labelled page, in order. If there is none, InputError says why."""
    store = folder.store(image) if folder.may_have_work(image) else None
    if store and store.problem:
        raise InputError(store.problem)
    if not store or not store.work or not store.work.pages:
        raise InputError(f"{image}: nothing has been drawn on it")
    document = Document(store)
    if split_touching is not None:
        document.use_regions(document.regions.splitting(split_touching))
    if not (pages := store.work.done if only_done else store.work.pages.keys()):
        raise InputError(f"{image}: it is not marked as done")
    if not allow_changed and any(index in pages for index in document.changed_pages):
        raise InputError(store.change_notice)
    # A page that has nothing but boxes must not pass for a negative example.
    samples = [
        s for s in document.samples(pages) if s.done or s.objects or not s.content.bare_boxes
    ]
    if not samples:
        raise InputError(f"{image}: its imported boxes have no masks yet")
    return [sample.with_void() for sample in samples]
