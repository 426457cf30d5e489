"""Version 1 of the saved file, which held one page whose strokes were solved all at once."""

from msgspec import Struct

from ..masks.objects import difference, split
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL
from . import schema
from .page import Cleanup
from .schema import Count, Labels, SavedEdit, SavedStrokeSet, Side


class _Image(Struct):
    width: Side
    height: Side
    page: Count
    digest: str


class _Settings(schema.SavedSettings, kw_only=True):
    fill_holes: bool
    remove_specks: bool


class _Baseline(Struct):
    """The last finished mask, if another release or predictor had made it."""

    stroke_count: Count
    page: Count
    mask: Labels


class File(schema.Heading, kw_only=True):
    release: str
    image: _Image
    class_list: str
    objects: list[schema.SavedObject]
    settings: _Settings
    predictor: str | None
    channels: tuple[Count, ...] | None
    scale: schema.SavedScale | None
    split_touching: bool
    strokes: list[schema.SavedStroke]
    imported: Labels | None
    prior: Labels | None
    baseline: _Baseline | None
    locked: Labels | None
    mask: Labels | None


def migrated(file: File) -> schema.SavedFile:
    """The same work in today's fields. The saved mask becomes the effect of its strokes."""
    image, (masks, edits) = file.image, _masks_and_edits(file)
    settings = schema.SavedSettings(
        *(getattr(file.settings, name) for name in schema.SavedSettings.__struct_fields__)
    )
    page = schema.SavedPage(
        image.page, image.width, image.height, "", file.done, settings, {}, [], masks, edits
    )
    pages = [page] if edits or file.done else []
    options = settings, file.channels, file.scale, file.split_touching
    return schema.SavedFile(
        schema.FORMAT,
        1,
        release=file.release,
        digest=image.digest,
        class_list=file.class_list,
        work=schema.SavedWork(file.objects, *options, image.page, pages),
        before_removal=None,
    )


def _masks_and_edits(file: File) -> tuple[dict[int, Labels], list[SavedEdit]]:
    shape = file.image.height, file.image.width

    def labels(data: Labels | None, lowest: int = 0) -> Runs:
        return Runs.empty(shape) if data is None else Runs.unpacked(data, shape, lowest, MAX_LABEL)

    def packed(masks: dict[int, Runs]) -> dict[int, Labels]:
        return {label: mask.packed for label, mask in masks.items()}

    prior, mask, count = labels(file.prior), labels(file.mask), len(file.strokes)
    stale = file.mask is None  # the program had stopped between a stroke and its result
    if stale:
        baseline = (
            file.baseline if file.baseline and file.baseline.page == file.image.page else None
        )
        locked = [item.id for item in file.objects if item.locked]
        mask = labels(file.locked).over(
            (labels(baseline.mask) if baseline else prior).without(*locked)
        )
        count, stale = (baseline.stroke_count, False) if baseline else (count, True)
    picture = file.imported if labels(file.imported, BACKGROUND) else None
    drawn = bool(file.strokes[:count] or picture)
    start = split(prior if drawn else mask)
    edits = [SavedEdit(effect=packed(start))] if start else []
    if drawn:
        edits.append(
            SavedEdit(
                stroke_set=SavedStrokeSet(file.strokes[:count], picture),
                effect=packed(difference(start, split(mask))),
                stale=stale,
                predictor=file.predictor,
            )
        )
    edits += [SavedEdit(stroke=stroke, effect={}, stale=True) for stroke in file.strokes[count:]]
    for cleanup in (Cleanup.REMOVE_SPECKS, Cleanup.FILL_HOLES) if edits else ():
        if getattr(file.settings, cleanup):
            edits.append(SavedEdit(cleanup=cleanup, effect={}, stale=file.mask is None))
    return packed(split(mask)), edits
