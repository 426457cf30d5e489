"""Finding out which format a file or a folder holds."""

from collections.abc import Callable

from ...errors import InputError
from .annotations import Dataset, Source
from .coco import read_coco
from .formats import IMPORT_FORMATS
from .labelme import read_labelme
from .masks import read_masks
from .voc import read_voc
from .yolo import read_yolo

_READERS: dict[str, Callable[[Source], Dataset]] = {
    "coco": read_coco,
    "labelme": read_labelme,
    "voc": read_voc,
    "yolo": read_yolo,
    "masks": read_masks,
}


def read_dataset(source: Source) -> tuple[str, Dataset]:
    """In `format`, or else in the first that `source` holds. The most exact are tried first."""
    if (format := source.answers.get("format")) not in (None, *_READERS):
        raise InputError(f"format must be one of {', '.join(_READERS)}, not {format!r}")
    problems: list[str] = []
    for name in [format] if format else _READERS:
        if problems and name == "masks":  # or a damaged dataset's photos would pass for masks
            break
        dataset = _READERS[name](source)
        problems += dataset.skipped
        if dataset.entries:
            dataset.skipped = list(dict.fromkeys(problems))
            return name, dataset
    if problems:
        raise InputError(problems[0])
    wanted = IMPORT_FORMATS[format] if format else "COCO, labelme, VOC, YOLO or mask files"
    raise InputError(f"{source.path}: it holds no {wanted}")
