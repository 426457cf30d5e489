"""The saved file's fields in version 1. They are frozen: a change needs a new version."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..masks.stroke import BACKGROUND, MAX_LABEL, Tool

FORMAT: Literal["scribblecut"] = "scribblecut"
VERSION = 1
_FAR = 1e9  # pixels: beyond any drag, and well within the rasteriser's integers

Count = Annotated[int, Meta(ge=0, le=2**31)]
Side = Annotated[int, Meta(ge=1, le=2**31)]
Id = Annotated[int, Meta(ge=1, le=MAX_LABEL)]
Coordinate = Annotated[float, Meta(ge=-_FAR, le=_FAR)]
Labels = bytes  # little-endian int32 pairs of label and run length, deflated; base64 in the file


class Heading(Struct):
    """The fields that every version will keep."""

    format: Literal["scribblecut"]
    version: Side
    done: bool = False


class SavedImage(Struct):
    width: Side
    height: Side
    page: Count
    digest: str


class SavedObject(Struct):
    id: Id
    class_id: Id
    class_name: str
    hidden: bool
    locked: bool


class SavedStroke(Struct):
    tool: Tool
    label: Annotated[int, Meta(ge=BACKGROUND, le=MAX_LABEL)]
    radius: Annotated[float, Meta(ge=0, le=_FAR)]
    points: tuple[tuple[Coordinate, Coordinate], ...]


class SavedSettings(Struct):
    method: str
    k: float
    beta: float | None
    gamma: float | None
    beta_ant: float | None
    elementwise: bool
    everywhere: bool
    fill_holes: bool
    remove_specks: bool


class SavedBaseline(Struct):
    stroke_count: Count
    page: Count
    settings: SavedSettings
    mask: Labels


class SavedScale(Struct):
    width: float
    height: float
    unit: str


class SavedFile(Heading, kw_only=True):
    release: str
    image: SavedImage
    class_list: str
    objects: list[SavedObject]
    settings: SavedSettings
    predictor: str | None
    channels: tuple[Count, ...] | None
    scale: SavedScale | None
    split_touching: bool
    strokes: list[SavedStroke]
    imported: Labels | None
    prior: Labels | None
    baseline: SavedBaseline | None
    locked: Labels | None
    mask: Labels | None
