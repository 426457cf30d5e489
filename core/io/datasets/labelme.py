"""labelme's JSON files, one for each image."""

import base64
import io
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image
from PIL.ImageDraw import ImageDraw

from ...arrays import Array, Box
from ...errors import InputError
from ...image.picture import Header
from ...masks.runs import Runs
from ..images.photo import open_pillow
from ..listing import IMAGE_SUFFIXES
from .annotations import (
    Dataset,
    Entry,
    ImportedClass,
    Instance,
    Instances,
    Source,
    fitted,
    read_text,
    require_fit,
    require_near,
)
from .class_pictures import legend_in
from .matching import stem_of
from .sample import IGNORE

_BACKGROUND = "_background_"  # labelme's own label for no object
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: bytes | None = None  # a PNG of the box between the two points


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_data: str | None = None
    image_height: int | None = None
    image_width: int | None = None


def read_labelme(source: Source) -> Dataset:
    dataset, names = Dataset(), set()
    images = {(path.parent, stem_of(path.name)) for path in source.files(*IMAGE_SUFFIXES)}
    for path in source.files(".json"):
        try:
            if '"shapes"' not in (text := read_text(path)):
                continue
            file = _decoded(path, text)
        except InputError as error:
            dataset.skipped.append(str(error))
            continue
        embedded = partial(_image_file, path) if file.image_data else None
        file.image_data = None  # or else all the images would be in memory at once
        shapes = (shape for shape in file.shapes if _kind(shape) not in _WITHOUT_AREA)
        names |= {shape.label.strip() for shape in shapes}
        image, own = file.image_path or path.name, stem_of(path.name)
        if (path.parent, own) in images and stem_of(image) != own:  # the pair has been renamed
            image = path.name
        dataset.entries.append(Entry(path, image, partial(_instances, file), embedded=embedded))
    legend = legend_in(source.places(source.folder)) if dataset.entries else None
    order = legend.names.values() if legend and names & {*legend.names.values()} else ()
    dataset.classes = list(map(ImportedClass, [*order, *sorted(names - {"", _BACKGROUND, IGNORE})]))
    return dataset


def _decoded(path: Path, text: str) -> _File:
    try:
        return msgspec.json.decode(text, type=_File, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not a labelme file ({error})") from error


def _image_file(path: Path) -> tuple[str, bytes]:
    try:
        data = base64.b64decode(_decoded(path, read_text(path)).image_data or "")
        with open_pillow(io.BytesIO(data)) as image:
            return ".jpg" if image.format == "JPEG" else f".{image.format}".lower(), data
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: the image in it is damaged") from error


def _instances(file: _File, header: Header) -> Instances:
    """Shapes with one label and one `group_id` are one instance."""
    size = file.image_height or header.shape[0], file.image_width or header.shape[1]
    require_fit(size, header)
    masks: dict[tuple[str, object], Runs] = {}
    left_out = []
    for shape in file.shapes:
        label = shape.label.strip()
        if (mask := _mask(shape, size)) is None:
            left_out.append(f"of the type {_kind(shape)!r}, which gives no area")
        elif label == _BACKGROUND:  # which is how holes are drawn
            masks = {key: earlier.unless(mask) for key, earlier in masks.items()}
        else:
            key = label, object() if shape.group_id is None else shape.group_id
            masks[key] = mask.over(masks.get(key, mask))
    found = [Instance(fitted(mask, header), label) for (label, _), mask in masks.items()]
    return Instances(found, left_out)


def _kind(shape: _Shape) -> str:
    return shape.shape_type or "polygon"


def _mask(shape: _Shape, size: tuple[int, int]) -> Runs | None:
    points = np.array(shape.points)
    match _kind(shape), len(points):
        case "polygon" | "oriented_rectangle", count if count > 2:
            return _filled(ImageDraw.polygon, points, size)
        case "rectangle", 2 | 4:
            return _filled(ImageDraw.rectangle, np.array([points.min(0), points.max(0)]), size)
        case "circle", 2:
            radius = math.dist(*shape.points)
            return _filled(ImageDraw.ellipse, points[0] + [[-radius], [radius]], size)
        case "mask", 2 if shape.mask:
            return _placed(shape.mask, int(points[0, 1]), int(points[0, 0]), size)
    return None


def _filled(draw: Callable[..., None], points: Array, shape: tuple[int, int]) -> Runs:
    """The mask of `ImageDraw.polygon`, `rectangle` or `ellipse` on (N, 2) points of x and y.

    Only the shape's own box is drawn.
    """
    require_near(np.abs(points).max(), shape)
    points = points.astype(np.int64)  # as Pillow does, before the shift to the box
    left, top = np.maximum(points.min(axis=0), 0).tolist()
    right, bottom = np.minimum(points.max(axis=0) + 1, shape[::-1]).tolist()
    if right <= left or bottom <= top:
        return Runs.empty(shape)
    canvas = Image.new("L", (right - left, bottom - top))
    pen, corners = ImageDraw(canvas), (points - (left, top)).ravel().tolist()
    draw(pen, corners, fill=1)
    return Runs.from_dense(np.asarray(canvas)).placed(shape, Box(top, left, bottom, right))


def _placed(png: bytes, top: int, left: int, size: tuple[int, int]) -> Runs:
    try:
        with open_pillow(io.BytesIO(png)) as image:
            inside = np.asarray(image.convert("L")) > 0
    except OSError as error:
        raise InputError("a shape's mask is damaged") from error
    inside = inside[max(-top, 0) : max(size[0] - top, 0), max(-left, 0) : max(size[1] - left, 0)]
    top, left = max(top, 0), max(left, 0)
    box = Box(top, left, top + inside.shape[0], left + inside.shape[1])
    return Runs.from_dense(inside).placed(size, box) if inside.size else Runs.empty(size)
