"""Reading version 1 of the saved file, which held one page whose strokes were solved together."""

from dataclasses import asdict, dataclass

import msgspec
from msgspec import Struct

from ..image.picture import require_size
from ..image.pixel_size import PixelSize
from ..masks.objects import difference, split
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke
from ..settings import Settings
from .codec import Heading
from .page import Side
from .version3 import Labels, OldEdit, OldFile, OldObject, OldPage, OldStrokeSet, OldWork
from .work import Index


class _SavedImage(Struct):
    width: Side
    height: Side
    page: Index
    digest: str


@dataclass(frozen=True, kw_only=True)
class _Settings(Settings):
    fill_holes: bool
    remove_specks: bool


class _Baseline(Struct):
    """The last finished mask, if another release or predictor had made it."""

    stroke_count: Index
    page: Index
    mask: Labels


class _SavedFile(Heading, kw_only=True):
    release: str
    image: _SavedImage
    class_list: str
    objects: list[OldObject]
    settings: _Settings
    predictor: str | None
    channels: tuple[Index, ...] | None
    scale: PixelSize | None
    split_touching: bool
    strokes: tuple[Stroke, ...]
    imported: Labels | None
    prior: Labels | None
    baseline: _Baseline | None
    locked: Labels | None
    mask: Labels | None


def read(text: str) -> OldFile:
    """Return the file in the fields of version 3. Its mask becomes the effect of its strokes."""
    file = msgspec.json.decode(text, type=_SavedFile)
    image, (masks, edits) = file.image, _masks_and_edits(file)
    given = asdict(file.settings)
    settings = Settings(**{name: given[name] for name in Settings.__dataclass_fields__})
    page = OldPage(
        image.page,
        image.width,
        image.height,
        "",
        file.done,
        settings,
        {},
        frozenset(),
        masks,
        edits,
    )
    pages = [page] if edits or file.done else []
    options = settings, file.channels, file.scale, file.split_touching
    return OldFile(
        file.format,
        file.version,
        release=file.release,
        digest=image.digest,
        class_list=file.class_list,
        work=OldWork(file.objects, *options, image.page, pages),
        before_removal=None,
    )


def _masks_and_edits(file: _SavedFile) -> tuple[dict[int, Labels], list[OldEdit]]:
    shape = file.image.height, file.image.width
    require_size(*shape)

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
    edits = [OldEdit(effect=packed(start))] if start else []
    if drawn:
        edits.append(
            OldEdit(
                stroke_set=OldStrokeSet(file.strokes[:count], picture),
                effect=packed(difference(start, split(mask))),
                stale=stale,
                predictor=file.predictor,
            )
        )
    edits += [OldEdit(stroke=stroke, effect={}, stale=True) for stroke in file.strokes[count:]]
    for cleanup in ("remove_specks", "fill_holes") if edits else ():
        if getattr(file.settings, cleanup):
            edits.append(OldEdit(cleanup=cleanup, effect={}, stale=file.mask is None))
    return packed(split(mask)), edits
