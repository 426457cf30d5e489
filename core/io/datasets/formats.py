"""The table of dataset formats. Their code is only named here, so menus and --help load none."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

if TYPE_CHECKING:
    from .annotations import Dataset, Source
    from .writer import Writer


class Reads(NamedTuple):
    """How a format is imported. `code` names a function that turns a `Source` into a `Dataset`."""

    title: str  # completes "The source holds ..."
    code: str

    def load(self) -> "Callable[[Source], Dataset]":
        return cast("Callable[[Source], Dataset]", _load(self.code))


class Writes(NamedTuple):
    """How a format is exported. `code` names a subclass of `Writer`."""

    title: str  # as it stands in menus
    code: str
    splits: bool = False  # whether it is a `TrainingWriter`, which takes a split for validation
    polygons: Literal["never", "on request", "always"] = "never"  # when its masks are polygons

    def load(self) -> "type[Writer]":
        return cast("type[Writer]", _load(self.code))


@dataclass(frozen=True)
class Format:
    """One format, which may be read, written or both."""

    reads: Reads | None = None
    writes: Writes | None = None


# By the name that --format takes. Of formats that hold the same objects the first is imported,
# so the more exact stand higher. Masks are the default export, but are imported last.
FORMATS = {
    "masks": Format(
        Reads("masks", ".masks:read_masks"),
        Writes("PNG masks", ".masks:MaskWriter"),
    ),
    "coco": Format(
        Reads("COCO annotations", ".coco:read_coco"),
        Writes("COCO JSON", ".coco:CocoWriter", splits=True, polygons="on request"),
    ),
    "labelme": Format(Reads("labelme files", ".labelme:read_labelme")),
    "voc": Format(
        Reads("Pascal VOC labels", ".voc:read_voc"),
        Writes("Pascal VOC", ".voc:VocWriter", splits=True),
    ),
    "yolo": Format(
        Reads("YOLO labels", ".yolo:read_yolo"),
        Writes("YOLO segmentation", ".yolo:YoloPolygonWriter", splits=True, polygons="always"),
    ),
    "yolo-boxes": Format(writes=Writes("YOLO boxes", ".yolo:YoloBoxWriter", splits=True)),
    "voc-boxes": Format(Reads("Pascal VOC boxes", ".voc_boxes:read_voc_boxes")),
    "csv": Format(writes=Writes("Measurements", "...measure.table:TableWriter")),
    "per-object": Format(
        writes=Writes("Measurements of whole objects", "...measure.per_object:PerObjectWriter")
    ),
    "summary": Format(writes=Writes("Summary by class", "...measure.summary:SummaryWriter")),
    "tiff": Format(writes=Writes("ImageJ label TIFFs", "...measure.label_stack:LabelStackWriter")),
    "cutouts": Format(writes=Writes("Cut-outs", "...cutout.writer:CutoutWriter")),
}


def import_formats() -> dict[str, Reads]:
    """Return the formats that can be imported, by name, in the order in which they are tried."""
    names = sorted(FORMATS, key=lambda name: name == "masks")
    return {name: reads for name in names if (reads := FORMATS[name].reads)}


def export_formats() -> dict[str, Writes]:
    """Return the formats that can be exported, by name."""
    return {name: format.writes for name, format in FORMATS.items() if format.writes}


def _load(code: str) -> object:
    """Import what `module:name` names. The module may be given relative to this package."""
    module, name = code.split(":")
    return getattr(import_module(module, __package__), name)


# The options under which an import may raise `Ambiguous`, each with its line for --help.
IMPORT_QUESTIONS = {
    "format": f"which to read, if PATH holds several: {', '.join(import_formats())}",
    "match": "name, to match images by name although their folders differ; or path",
    "duplicates": "for an image that is labelled in several ways: first, last, all or skip",
    "settings": "the name of the YAML file or list of names that describes YOLO labels",
    "first-class": "the number of the first name in a list of classes: 0, 1 or background",
    "empty-lines": "whether those in a list of names stand for classes: count or ignore",
    "last-pair": "what ends a YOLO line of six numbers: a corner, or a confidence and a track",
    "white": "the class of white in black and white masks, or __ignore__ for void",
}
