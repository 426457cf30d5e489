"""The saved file's fields in version 3. They are frozen: a change needs a new version.

Version 2 lacks only fields that have a default here, so these classes read it too.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..masks.edges import EdgeKind
from ..masks.stroke import BACKGROUND, FAR, MAX_LABEL, Stroke, Tool
from ..measure.region_options import FORMAT_1_SPLIT, EditKind
from .page import Cleanup, Origin
from .work import Status

FORMAT: Literal["scribblecut"] = "scribblecut"
VERSION = 3

Count = Annotated[int, Meta(ge=0, le=2**31)]
Side = Annotated[int, Meta(ge=1, le=2**31)]
Id = Annotated[int, Meta(ge=1, le=MAX_LABEL)]
Coordinate = Annotated[float, Meta(ge=-FAR, le=FAR)]
Labels = bytes  # as `Runs.packed`; base64 in the file


class Heading(Struct):
    """The fields that every version will keep."""

    format: Literal["scribblecut"]
    version: Side
    done: bool = False


class SavedObject(Struct):
    id: Id
    class_id: Id
    class_name: str
    hidden: bool
    locked: bool
    crowd: bool = False


class SavedStroke(Struct):
    tool: Tool
    label: Annotated[int, Meta(ge=BACKGROUND, le=MAX_LABEL)]
    radius: Annotated[float, Meta(ge=0, le=FAR)]
    points: tuple[tuple[Coordinate, Coordinate], ...]

    @classmethod
    def of(cls, stroke: Stroke) -> "SavedStroke":
        return cls(stroke.tool, stroke.label, stroke.radius, stroke.points)

    def loaded(self) -> Stroke:
        return Stroke(self.label, self.radius, self.points, self.tool)


class SavedSettings(Struct):
    method: str
    k: float
    beta: float | None
    gamma: float | None
    beta_ant: float | None
    elementwise: bool
    everywhere: bool
    channels: tuple[Count, ...] | None = None


class SavedScale(Struct):
    width: float
    height: float
    unit: str


class SavedStrokeSet(Struct):
    strokes: list[SavedStroke]
    picture: Labels | None


class SavedEdit(Struct, omit_defaults=True, kw_only=True):
    """At most one of the first three is given."""

    stroke: SavedStroke | None = None
    stroke_set: SavedStrokeSet | None = None
    cleanup: Cleanup | None = None
    effect: dict[Id, Labels]
    stale: bool = False
    heeded: tuple[Count, Count, Count, Count] | None = None
    predictor: str | None = None


class SavedRegionEdit(Struct):
    kind: EditKind
    points: Annotated[tuple[tuple[Coordinate, Coordinate], ...], Meta(min_length=1)]


class SavedAutomatic(Struct):
    origin: Origin
    doubtful: bool
    basis: str
    last: bool


class SavedEdges(Struct):
    kind: EdgeKind
    feather: float
    grow: int
    refined: list[SavedStroke]


class SavedPage(Struct):
    page: Count
    width: Side
    height: Side
    checksum: str
    done: bool
    settings: SavedSettings
    object_settings: dict[Id, SavedSettings]
    adjusted: list[Id]
    masks: dict[Id, Labels]
    edits: list[SavedEdit]
    region_edits: list[SavedRegionEdit] = []
    automatic: SavedAutomatic | None = None
    edges: SavedEdges | None = None


class SavedWork(Struct):
    objects: list[SavedObject]
    settings: SavedSettings
    channels: tuple[Count, ...] | None
    scale: SavedScale | None
    split_touching: bool
    last_page: Count
    pages: list[SavedPage]
    eagerness: float = FORMAT_1_SPLIT
    min_pixels: Count = 0
    max_pixels: Count | None = None


class SavedFile(Heading, kw_only=True):
    status: Status = Status.STARTED
    release: str
    digest: str
    class_list: str
    work: SavedWork
    before_removal: SavedWork | None
