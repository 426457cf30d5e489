"""Pascal VOC's detection task: an XML file of boxes for each image, as LabelImg also writes."""

import re
from functools import partial
from xml.etree.ElementTree import Element, ParseError, parse

from ...image.picture import Header
from .annotations import (
    Dataset,
    Entry,
    ImportedClass,
    Instance,
    Instances,
    Source,
    box_mask,
    fitted,
    largest_first,
    require_fit,
)

_ROOT = re.compile(rb"<annotation[\s>]")
_BEGINNING = 4096  # bytes, since other programs' XML files can be huge
_Object = tuple[str, list[float]]  # a class's name, with xmin, ymin, xmax and ymax


def read_voc_boxes(source: Source) -> Dataset:
    """List every VOC file in `source`. Each is for the image of its own name."""
    dataset, names = Dataset(), set[str]()
    for path in source.files(".xml"):
        try:
            with path.open("rb") as file:
                if not _ROOT.search(file.read(_BEGINNING).replace(b"\0", b"")):  # UTF-16 too
                    continue
            root = parse(path).getroot()
            size = [int(float(root.findtext(f"size/{n}") or 0)) for n in ("height", "width")]
            objects = list(map(_object, root.iterfind("object")))
        except (OSError, ParseError, ValueError, LookupError, OverflowError) as error:
            dataset.skipped.append(f"{path}: it is not a Pascal VOC file ({error})")
            continue
        if root.tag == "annotation":
            names.update(name for name, _ in objects if name)
            dataset.entries.append(Entry(path, path.name, partial(_instances, size, objects)))
    dataset.classes = list(map(ImportedClass, sorted(names)))
    return dataset


def _object(element: Element) -> _Object:
    """Read one object, without the boxes of its parts. Raises ValueError if it has no box."""
    sides = [element.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
    if not all(sides):
        raise ValueError("an object has no box")
    return element.findtext("name", "").strip(), [float(side) for side in sides if side]


def _instances(stated: list[int], objects: list[_Object], header: Header) -> Instances:
    """Return a file's boxes. VOC counts pixels from 1, and its boxes include their last."""
    size = stated[0] or header.shape[0], stated[1] or header.shape[1]
    require_fit(size, header)
    boxes = [
        Instance(fitted(box_mask(left - 1, top - 1, right, bottom, size), header), name, position=n)
        for n, (name, (left, top, right, bottom)) in enumerate(objects)
    ]
    return Instances([], [], largest_first(boxes))
