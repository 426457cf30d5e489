"""YOLO segmentation labels, as Ultralytics reads them."""

import re
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import yaml

from ...arrays import Array, ranges
from ...errors import InputError
from ...image.picture import Header
from ...masks.runs import Runs
from .annotations import (
    BOX_ONLY,
    Dataset,
    Entry,
    ImportedClass,
    Instance,
    Instances,
    Source,
    read_names,
    read_text,
    unnamed,
)
from .class_pictures import NAME_FILES
from .sample import Sample
from .split import TEST, TRAIN, VAL
from .staging import Staging
from .training_image import training_image
from .writer import TrainingWriter

_LABEL = re.compile(r"\s*\d+(\.0*)?([ \t]+-?[\d.]+(e-?\d+)?){4}")
_NAME_LISTS = ("classes.txt", "obj.names")  # of LabelImg and Darknet
_NO_LABELS = (*NAME_FILES, "readme.txt")
_OVERHANG = 0.5  # a coordinate further outside the image is in pixels, or a keypoint's flag


def read_yolo(source: Source) -> Dataset:
    """Text files are labels under `labels`, and wherever one of them begins like a label."""
    dataset = Dataset(first_number=0)
    for folder, group in groupby(source.files(".txt"), lambda path: path.parent):
        paths = [path for path in group if path.name.lower() not in _NO_LABELS]
        if "labels" in folder.parts[-2:] or any(map(_is_label_file, paths)):
            names = _class_names(source, folder)
            dataset.classes += map(ImportedClass, names.values())
            dataset.entries += [Entry(p, p.name, partial(_instances, p, names)) for p in paths]
    return dataset


def _is_label_file(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return bool(_LABEL.match(file.read(200)))
    except OSError:
        return False


def _class_names(source: Source, labels: Path) -> dict[int, str]:
    """By index, from the nearest data.yaml or the like, or list of names."""
    files = [source.path] if source.path.suffix in (".yaml", ".yml") else []
    for place in source.places(labels, 2):
        files += sorted(place.glob("*.y*ml"), key=lambda path: (path.stem != "data", path))
        files += filter(Path.is_file, map(place.joinpath, _NAME_LISTS))
    return next(filter(None, map(_names_in, files)), {})


def _names_in(path: Path) -> dict[int, str]:
    if path.name in _NAME_LISTS:
        return dict(enumerate(read_names(path)))
    if "names" not in (text := read_text(path)):
        return {}
    try:
        settings = yaml.load(text, yaml.BaseLoader)  # which leaves all values text
        names = settings["names"]
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        found = dict(sorted((int(n), name.strip() or unnamed(n)) for n, name in pairs))
    except (KeyError, TypeError):
        return {}
    except (yaml.YAMLError, ValueError, AttributeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{path}: its class names cannot be read ({cause})") from error
    if "kpt_shape" in settings:
        raise InputError(f"{path}: its labels are keypoints, not outlines")
    return {} if isinstance(names, str) else found


def _instances(path: Path, names: dict[int, str], header: Header) -> Instances:
    instances = Instances([], [])
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            values = np.array(line.split(), float)
        except ValueError as error:
            raise InputError(f"line {number} is not numbers with spaces between") from error
        if len(values) in (5, 6):  # the sixth is a prediction's confidence
            instances.left_out.append(BOX_ONLY)
        elif len(values):
            if len(values) < 5 or len(values) % 2 == 0 or not values[0].is_integer():
                raise InputError(f"line {number} is not a class followed by pairs of x and y")
            if not np.abs(values[1:] - 0.5).max() <= 0.5 + _OVERHANG:
                raise InputError(f"line {number} has coordinates that are not between 0 and 1")
            index, points = int(values[0]), values[1:].reshape(-1, 2) * header.shape[::-1]
            mask = _filled(points, header.shape)
            instances.found.append(Instance(mask, names.get(index, unnamed(index))))
    return instances


def _filled(points: Array, shape: tuple[int, int]) -> Runs:
    """A ring of (x, y) by the even-odd rule, and every pixel of its edges, as the trainer has it.

    Pillow's polygon would lose pixels where the ring runs back along itself.
    """
    starts = points.astype(np.int64)
    moves = np.roll(starts, -1, axis=0) - starts
    steps = np.maximum(np.abs(moves).max(axis=1), 1)
    edge = np.repeat(np.arange(len(starts)), steps)
    along = ranges(np.zeros_like(steps), steps) / steps[edge]
    x, y = np.ceil(starts[edge] + moves[edge] * along[:, np.newaxis] - 0.5).astype(np.int64).T
    # Each step from one row to the next crosses the lower row once.
    rise = np.roll(y, -1) - y
    crossings = np.flatnonzero(rise)
    crossings = (crossings + (rise[crossings] > 0)) % len(y)
    first, last = crossings[np.lexsort((x[crossings], y[crossings]))].reshape(-1, 2).T
    rows, lefts, rights = np.append(y, y[first]), np.append(x, x[first]), np.append(x, x[last]) + 1
    lefts, rights = lefts.clip(0, shape[1]), rights.clip(0, shape[1])
    kept = (rows >= 0) & (rows < shape[0]) & (lefts < rights)
    return Runs.from_intervals(shape, *((rows * shape[1] + end)[kept] for end in (lefts, rights)))


class YoloWriter(TrainingWriter):
    def write_page(self, out: Staging, sample: Sample, stem: str) -> tuple[str, str, str]:
        from ...masks.outline import polygon  # loads SciPy, which reading can do without

        suffix, data = training_image(sample)
        lines = []
        for number, mask in sample.whole_instances.items():
            # Pixel centres, because the reader truncates.
            points = (polygon(mask.crop(mask.box, dtype=bool)) + mask.box[:2] + 0.5) / mask.shape
            numbers = " ".join(f"{value:.6f}" for value in points[:, ::-1].ravel().tolist())
            lines.append(f"{self.positions[sample.category(number).id]} {numbers}\n")
        out.write(f"images/{stem}{suffix}", data)
        out.write(f"labels/{stem}.txt", "".join(lines).encode())
        return self.names.in_folder(sample.image), stem, suffix

    def finish(self, out: Staging, results: list[tuple[str, str, str]]) -> None:
        sides = self.sides
        for source, stem, suffix in results:
            for folder, name in (("images", stem + suffix), ("labels", f"{stem}.txt")):
                out.rename(f"{folder}/{name}", f"{folder}/{sides[source]}/{name}")
        lines = [
            f"train: images/{TRAIN}",
            f"val: images/{VAL if VAL in sides.values() else TRAIN}",
            *[f"test: images/{TEST}"] * (TEST in sides.values()),
            f"nc: {len(self.categories)}",
            "names:",
            *(f"  {n}: {_quoted(category.name)}" for n, category in enumerate(self.categories)),
        ]
        out.write("data.yaml", "\n".join([*lines, ""]).encode())


def _quoted(text: str) -> str:
    """A YAML string, whatever it holds: unquoted, `no` would be false and `1.10` a number."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(escaped)}"'
