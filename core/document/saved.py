"""Between the user's work and the bytes of its saved file."""

import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from importlib.metadata import version
from typing import cast

import msgspec

from ..arrays import Box
from ..errors import InputError
from ..image.picture import require_size
from ..image.pixel_size import PixelSize
from ..masks.edges import EdgeOptions
from ..masks.objects import Masks
from ..masks.runs import Runs
from ..masks.stroke import BACKGROUND, MAX_LABEL, Stroke
from ..measure.region_options import RegionEdit, RegionOptions
from ..settings import Settings
from . import schema, version1
from .page import Automatic, Cleanup, Edit, Page, StrokeSet
from .work import Item, Status, Work


@dataclass(frozen=True)
class Saved:
    """The work, and what ties it to its image and to its folder's classes."""

    work: Work
    digest: str
    class_list: str = ""
    class_names: dict[int, str] = field(default_factory=dict)
    version: int = schema.VERSION  # of the file that it was read from


# The bytes of each page as it was last saved, by its number, with the page and its done mark.
Encoded = dict[int, tuple[Page, bool, msgspec.Raw]]
_ENCODER = msgspec.json.Encoder(enc_hook=lambda numpy_value: numpy_value.item())


def encode(saved: Saved, encoded: Encoded | None = None) -> bytes:
    """Pass the same `encoded` each time, and only the pages that have changed are encoded again."""
    work, names, status = saved.work, saved.class_names, saved.work.status
    earlier = work.before_removal
    file = schema.SavedFile(
        schema.FORMAT,
        schema.VERSION,
        status == Status.DONE,
        status=status,
        release=_running_release(),
        digest=saved.digest,
        class_list=saved.class_list,
        work=_saved_work(work, names, {} if encoded is None else encoded),
        before_removal=_saved_work(earlier, names, dict(encoded or {})) if earlier else None,
    )
    return _ENCODER.encode(file) + b"\n"


def decode(data: bytes) -> Saved:
    """Raises InputError, which says whether the file is damaged or from a newer version."""
    try:
        text = data.decode("utf-8-sig")
        found = msgspec.json.decode(text, type=schema.Heading).version
        if found == 1:
            return _loaded(version1.migrated(msgspec.json.decode(text, type=version1.File)))
        if found <= schema.VERSION:
            return _loaded(msgspec.json.decode(text, type=schema.SavedFile))
    except (ValueError, msgspec.DecodeError, zlib.error, RecursionError, OverflowError) as error:
        raise InputError(f"the saved work is damaged ({' '.join(str(error).split())})") from error
    raise InputError(f"the saved work is from a newer ScribbleCut (format {found}); please upgrade")


@cache
def _running_release() -> str:
    return version("scribblecut")


def _saved_work(work: Work, names: dict[int, str], encoded: Encoded) -> schema.SavedWork:
    for index, page in work.pages.items():
        known, done = encoded.get(index), index in work.done
        if not (known and known[0] is page and known[1] == done):
            encoded[index] = (
                page,
                done,
                msgspec.Raw(_ENCODER.encode(_saved_page(index, page, done))),
            )
    return schema.SavedWork(
        [
            schema.SavedObject(
                o.id, o.class_id, names.get(o.class_id, ""), o.hidden, o.locked, o.crowd
            )
            for o in work.objects
        ],
        _saved_settings(work.settings),
        work.channels,
        schema.SavedScale(**asdict(work.scale)) if work.scale else None,
        work.regions.split is not None,
        work.last_page,
        [cast(schema.SavedPage, encoded[index][2]) for index in sorted(work.pages)],
        work.regions.split or 0,
        work.regions.min_pixels,
        work.regions.max_pixels,
    )


def _saved_page(index: int, page: Page, done: bool) -> schema.SavedPage:
    return schema.SavedPage(
        index,
        page.shape[1],
        page.shape[0],
        page.checksum,
        done,
        _saved_settings(page.settings),
        {label: _saved_settings(own) for label, own in page.object_settings.items()},
        sorted(page.adjusted),
        _packed(page.masks),
        [_saved_edit(edit) for edit in page.edits],
        [schema.SavedRegionEdit(edit.kind, edit.points) for edit in page.region_edits],
        schema.SavedAutomatic(**vars(page.automatic)) if page.automatic else None,
        _saved_edges(page.edges),
    )


def _saved_edges(edges: EdgeOptions) -> schema.SavedEdges:
    refined = list(map(schema.SavedStroke.of, edges.refined))
    return schema.SavedEdges(edges.kind, edges.feather, edges.grow, refined)


def _saved_edit(edit: Edit) -> schema.SavedEdit:
    saved = schema.SavedEdit(
        effect=_packed(edit.effect), stale=edit.stale, heeded=edit.heeded, predictor=edit.predictor
    )
    match edit.action:
        case Stroke() as stroke:
            saved.stroke = schema.SavedStroke.of(stroke)
        case StrokeSet(strokes, picture):
            saved.stroke_set = schema.SavedStrokeSet(
                list(map(schema.SavedStroke.of, strokes)), picture.packed if picture else None
            )
        case Cleanup() as cleanup:
            saved.cleanup = cleanup
    return saved


def _saved_settings(settings: Settings) -> schema.SavedSettings:
    return schema.SavedSettings(**vars(settings))


def _packed(masks: Masks) -> dict[int, bytes]:
    return {label: mask.packed for label, mask in masks.items()}


def _loaded(file: schema.SavedFile) -> Saved:
    earlier = file.before_removal
    work = replace(_work(file.work), before_removal=_work(earlier) if earlier else None)
    objects = (*(earlier.objects if earlier else ()), *file.work.objects)
    names = {entry.class_id: entry.class_name for entry in objects}
    return Saved(work, file.digest, file.class_list, names, file.version)


def _work(saved: schema.SavedWork) -> Work:
    work = Work(
        tuple(Item(o.id, o.class_id, o.hidden, o.locked, o.crowd) for o in saved.objects),
        {page.page: _page(page) for page in saved.pages},
        frozenset(page.page for page in saved.pages if page.done),
        saved.last_page,
        _settings(saved.settings),
        saved.channels,
        PixelSize(**msgspec.structs.asdict(saved.scale)) if saved.scale else None,
        RegionOptions(
            saved.eagerness if saved.split_touching else None, saved.min_pixels, saved.max_pixels
        ),
    )
    listed = {item.id for item in work.objects}
    if len(listed) < len(work.objects) or len(work.pages) < len(saved.pages):
        raise ValueError("two objects or two pages have one number")
    if unlisted := {label for page in work.pages.values() for label in page.objects} - listed:
        raise ValueError(f"object {min(unlisted)} is not listed")
    return work


def _page(saved: schema.SavedPage) -> Page:
    shape = saved.height, saved.width
    require_size(*shape)
    return Page(
        shape,
        saved.checksum,
        tuple(_edit(edit, shape) for edit in saved.edits),
        _unpacked(saved.masks, shape, 0),
        _settings(saved.settings),
        {label: _settings(own) for label, own in saved.object_settings.items()},
        frozenset(saved.adjusted),
        tuple(RegionEdit(edit.kind, edit.points) for edit in saved.region_edits),
        Automatic(**msgspec.structs.asdict(saved.automatic)) if saved.automatic else None,
        _edges(saved.edges) if saved.edges else EdgeOptions(),
    )


def _edges(saved: schema.SavedEdges) -> EdgeOptions:
    refined = tuple(stroke.loaded() for stroke in saved.refined)
    return EdgeOptions(saved.kind, saved.feather, saved.grow, refined)


def _edit(saved: schema.SavedEdit, shape: tuple[int, int]) -> Edit:
    action: Stroke | StrokeSet | Cleanup | None = saved.cleanup
    if saved.stroke:
        action = saved.stroke.loaded()
    elif together := saved.stroke_set:
        picture = together.picture and Runs.unpacked(together.picture, shape, BACKGROUND, MAX_LABEL)
        action = StrokeSet(tuple(stroke.loaded() for stroke in together.strokes), picture or None)
    heeded = Box(*saved.heeded) if saved.heeded else None
    return Edit(action, _unpacked(saved.effect, shape, -1), saved.stale, heeded, saved.predictor)


def _settings(saved: schema.SavedSettings) -> Settings:
    return Settings(**msgspec.structs.asdict(saved))


def _unpacked(masks: dict[int, bytes], shape: tuple[int, int], lowest: int) -> dict[int, Runs]:
    found = {label: Runs.unpacked(data, shape, lowest, 1) for label, data in masks.items()}
    return {label: mask for label, mask in found.items() if mask}
