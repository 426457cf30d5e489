"""labelme's JSON files, one for each image."""

import base64
import io
import math
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image
from PIL.ImageDraw import ImageDraw

from ...arrays import Box, Doubles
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
    read_json_text,
    read_text,
    require_drawable,
    require_fit,
)
from .image_index import base_name, stem_of
from .sample import IGNORE

_BACKGROUND = "_background_"  # labelme's own label for no object
_WITHOUT_AREA = ("point", "points", "line", "linestrip")
_POLYGONS = ("polygon", "oriented_rectangle", "rotation", "quadrilateral")  # two of X-AnyLabeling
_NAME_LISTS = ("labels.txt", "class_names.txt", "classes.txt")
_SHAPES_KEY = re.compile(r'"shapes"\s*:')


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: bytes | None = None  # a PNG of the box between the two points


class _LabelmeFile(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_data: str | None = None
    image_height: int | None = None
    image_width: int | None = None


def read_labelme(source: Source) -> Dataset:
    """List every labelme file in `source`, and the labels of their shapes as classes."""
    dataset, names = Dataset(), set()
    beside = None
    for path in source.files(".json"):
        try:
            if '"shapes"' not in (text := read_json_text(path)) or not _SHAPES_KEY.search(text):
                continue
            file = _decoded(path, text)
        except InputError as error:
            dataset.skipped.append(str(error))
            continue
        embedded = partial(_image_file, path) if file.image_data else None
        file.image_data = None  # or else all the images would be in memory at once
        shapes = (shape for shape in file.shapes if _kind(shape) not in _WITHOUT_AREA)
        names |= {shape.label.strip() for shape in shapes}
        if beside is None:
            beside = {(p.parent, stem_of(p.name)) for p in source.files(*IMAGE_SUFFIXES)}
        image, own = file.image_path or path.name, stem_of(path.name)
        if (path.parent, own) in beside:  # the pair may have been moved or renamed together
            image = base_name(image) if stem_of(image) == own else path.name
        dataset.entries.append(Entry(path, image, partial(_instances, file), embedded=embedded))
    if dataset.entries:
        ordered = [*_listed_names(source, dataset.entries[0].source.parent, names), *sorted(names)]
        ordered = [name for name in ordered if name not in ("", _BACKGROUND, IGNORE)]
        dataset.classes = list(map(ImportedClass, dict.fromkeys(ordered)))
    return dataset


def _listed_names(source: Source, folder: Path, used: set[str]) -> list[str]:
    """Return the nearest list of names that has one of the `used` labels. It gives their order."""
    paths = (place / name for place in source.places(folder) for name in _NAME_LISTS)
    for text in map(read_text, filter(Path.is_file, paths)):
        names = [line.strip() for line in text.splitlines()]
        if used.intersection(names):
            return [name for name in names if name in used or name.lower() != "background"]
    return []


def _decoded(path: Path, text: str) -> _LabelmeFile:
    try:
        return msgspec.json.decode(text, type=_LabelmeFile, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: it is not a labelme file ({error})") from error


def _image_file(path: Path) -> tuple[str, bytes]:
    """Return the suffix and the bytes of the image that a labelme file holds."""
    try:
        data = base64.b64decode(_decoded(path, read_json_text(path)).image_data or "")
        with open_pillow(io.BytesIO(data)) as image:
            return ".jpg" if image.format == "JPEG" else f".{image.format}".lower(), data
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: the image in it is damaged") from error


def _instances(file: _LabelmeFile, header: Header) -> Instances:
    """Draw a file's shapes. Those with one label and one `group_id` are one instance.

    Later shapes lie in front, and an instance lies where its last shape does.
    """
    size = file.image_height or header.shape[0], file.image_width or header.shape[1]
    require_fit(size, header)
    rings = [[value for point in shape.points for value in point] for shape in file.shapes]
    require_drawable(list(filter(None, rings)), size)
    instances: dict[tuple[str, object], Instance] = {}
    left_out = []
    for position, shape in enumerate(file.shapes):
        label = shape.label.strip()
        if (mask := _mask(shape, size)) is None:
            left_out.append(f"of the type {_kind(shape)!r}, which gives no area")
        elif label == _BACKGROUND:  # which is how holes are drawn
            instances = {key: i._replace(mask=i.mask.unless(mask)) for key, i in instances.items()}
        else:
            key = label, object() if shape.group_id is None else shape.group_id
            earlier = instances.pop(key, Instance(mask, label, position=position))
            instances[key] = earlier._replace(mask=mask.over(earlier.mask))
    found = [i._replace(mask=fitted(i.mask, header)) for i in instances.values()]
    return Instances(found, left_out)


def _kind(shape: _Shape) -> str:
    return shape.shape_type or "polygon"


def _mask(shape: _Shape, size: tuple[int, int]) -> Runs | None:
    """Return the pixels that labelme draws for a shape, or None if it has no area."""
    points = np.array(shape.points)
    match _kind(shape), len(points):
        case kind, count if kind in _POLYGONS and count > 2:
            return _filled(ImageDraw.polygon, points, size)
        case "rectangle", 4 if len(np.unique(points.round()[:, 0])) > 2:  # it has been turned
            return _filled(ImageDraw.polygon, points, size)
        case "rectangle", 2 | 4:
            return _filled(ImageDraw.rectangle, np.array([points.min(0), points.max(0)]), size)
        case "circle", 2:
            radius = math.dist(*shape.points)
            return _filled(ImageDraw.ellipse, points[0] + [[-radius], [radius]], size)
        case "mask", 2 if shape.mask:
            return _placed(shape.mask, int(points[0, 1]), int(points[0, 0]), size)
    return None


def _filled(draw: Callable[..., None], points: Doubles, shape: tuple[int, int]) -> Runs:
    """Return the mask of `ImageDraw.polygon`, `rectangle` or `ellipse` on (N, 2) points of x and y.

    Only the shape's own box is drawn.
    """
    whole = points.astype(np.int64)  # as Pillow does, before the shift to the box
    left, top = np.maximum(whole.min(axis=0), 0).tolist()
    right, bottom = np.minimum(whole.max(axis=0) + 1, shape[::-1]).tolist()
    if right <= left or bottom <= top:
        return Runs.empty(shape)
    canvas = Image.new("L", (right - left, bottom - top))
    pen, corners = ImageDraw(canvas), (whole - (left, top)).ravel().tolist()
    draw(pen, corners, fill=1)
    return Runs.from_dense(np.asarray(canvas)).placed(shape, Box(top, left, bottom, right))


def _placed(png: bytes, top: int, left: int, size: tuple[int, int]) -> Runs:
    """Return the mask of a PNG whose corner lies at `top` and `left` in an image of `size`."""
    try:
        with open_pillow(io.BytesIO(png)) as image:
            inside = np.asarray(image.convert("L")) > 0
    except OSError as error:
        raise InputError("a shape's mask is damaged") from error
    inside = inside[max(-top, 0) : max(size[0] - top, 0), max(-left, 0) : max(size[1] - left, 0)]
    top, left = max(top, 0), max(left, 0)
    box = Box(top, left, top + inside.shape[0], left + inside.shape[1])
    return Runs.from_dense(inside).placed(size, box) if inside.size else Runs.empty(size)
