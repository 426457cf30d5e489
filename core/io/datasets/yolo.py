"""YOLO labels for segmentation and for detection, as Ultralytics reads them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import numpy as np

from ...arrays import Doubles, ranges
from ...errors import InputError
from ...image.picture import Header
from ...masks.runs import Runs
from ...masks.stroke import MAX_LABEL
from ..listing import absolute
from .annotations import (
    Dataset,
    Entry,
    ImportedClass,
    Instance,
    Instances,
    Source,
    box_mask,
    largest_first,
    read_text,
    require_drawable,
    unnamed,
)
from .contents import Contents
from .polygons import PolygonMaker, Polygons
from .sample import Sample
from .split import TEST, TRAIN, VAL
from .staging import Staging
from .training_image import training_image
from .writer import ExportRequest, TrainingWriter
from .yolo_settings import NAME_LISTS, YAML_SUFFIXES, LabelFolder, YoloSettings, settings_in

_LABEL = re.compile(r"\s*\d+(\.0*)?([ \t]+-?[\d.]+(e-?\d+)?){4}")
_NO_LABELS = re.compile(r"readme.*|labelmap\.txt|(autosplit_)?(train|val|valid|test)\.txt")
_OVERHANG = 0.5  # a coordinate further outside the image is in pixels, or a keypoint's flag


def read_yolo(source: Source) -> Dataset:
    """List the label files in `source`, with the names and the split that its settings give."""
    settings_at = cache(partial(settings_in, source))
    given = settings_at(source.folder) if source.path.suffix.lower() in YAML_SUFFIXES else None
    groups: dict[Path, tuple[YoloSettings, list[Path]]] = {}  # by the file of the settings
    for folder, paths in _label_files(source, given):
        settings = _nearest_settings(source, folder, settings_at, given)
        groups.setdefault(settings.path, (settings, []))[1].extend(paths)
    dataset = Dataset(first_number=0)
    for settings, paths in groups.values():
        _add_labels(dataset, source, paths, settings)
    return dataset


def _label_files(source: Source, given: YoloSettings | None) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each folder of labels with its files, also where the `given` YAML file points away.

    Text files are labels under `labels`, and wherever one of them begins like a label.
    """
    files, home = source.files(".txt"), absolute(source.folder)
    for folder in dict.fromkeys(listed.labels for listed in given.folders) if given else ():
        if not folder.is_relative_to(home) and folder.is_dir():
            files += Contents(folder).files(".txt")
    for folder, group in groupby(dict.fromkeys(files), lambda path: path.parent):
        paths = [path for path in group if path.name.lower() not in NAME_LISTS]
        paths = [p for p in paths if not _NO_LABELS.fullmatch(p.name.lower()) or _is_label_file(p)]
        inside = folder.parts[max(min(len(source.folder.parts), len(folder.parts) - 2), 0) :]
        if paths and ("labels" in inside or any(map(_is_label_file, paths))):
            yield folder, paths


def _is_label_file(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return bool(_LABEL.match(file.read(200)))
    except OSError:
        return False


def _nearest_settings(
    source: Source,
    labels: Path,
    settings_at: Callable[[Path], YoloSettings | None],
    given: YoloSettings | None,
) -> YoloSettings:
    """Return the YAML file that is `given` or that lists `labels`, or else the nearest names."""
    if given and given.names:
        return given
    found: list[YoloSettings] = []
    for place in source.places(labels, 2):
        try:
            found += filter(None, [settings_at(place)])
        except InputError:  # a file above the source may be about anything
            if not found or place.is_relative_to(source.folder):
                raise
    named = next((settings for settings in found if settings.names), YoloSettings(source.path, {}))
    listing = (settings for settings in found if _listing(settings, absolute(labels)))
    own = given or next(listing, named)
    return own._replace(names=own.names or named.names)


def _listing(settings: YoloSettings, labels: Path) -> LabelFolder | None:
    """Return the innermost of the listed folders that holds the absolute folder `labels`."""
    listed = {folder.labels: folder for folder in settings.folders}
    return next((listed[place] for place in (labels, *labels.parents) if place in listed), None)


def _add_labels(
    dataset: Dataset, source: Source, paths: list[Path], settings: YoloSettings
) -> None:
    if settings.has_keypoints:
        raise InputError(f"{settings.path}: its labels are keypoints, not outlines")
    first = _first_class(source, paths, settings)
    names = {number + first: name for number, name in settings.names.items()}
    dataset.classes += map(ImportedClass, names.values())
    dataset.lists |= settings.lists
    for folder, group in groupby(paths, lambda path: path.parent):
        files, prefix = list(group), ""
        listed = _listing(settings, labels := absolute(folder))
        if listed and listed.images and listed.images.is_relative_to(absolute(source.target.path)):
            prefix = f"{listed.images / labels.relative_to(listed.labels)}/"
        read = partial(_instances, names, _has_track_ids(source, files))
        side = listed.side if listed else ""
        dataset.entries += [
            Entry(path, prefix + path.name, partial(read, path), is_listed=bool(listed), side=side)
            for path in files
        ]


def _lines(paths: list[Path]) -> Iterator[list[str]]:
    """Yield the words of each line. A file that cannot be read is reported when it is imported."""
    for path in paths:
        with suppress(InputError):
            yield from filter(None, map(str.split, read_text(path).splitlines()))


def _first_class(source: Source, paths: list[Path], settings: YoloSettings) -> int:
    """Return the number of the first name: 0, unless the labels run from 1 to one past the last."""
    count, numbers = len(settings.names), set()
    if not count or count in settings.names:
        return 0
    for words in _lines(paths):
        numbers.add(words[0].partition(".")[0])
        if "0" in numbers:
            return 0
    if str(count) not in numbers:
        return 0
    cause = f"{settings.path}: it has {count} names, but the labels have class {count} and no 0"
    choices = {"0": "the first name is class 0", "1": "the first name is class 1"}
    return int(source.choose(cause, "first-class", choices))


def _has_track_ids(source: Source, paths: list[Path]) -> bool:
    """Tell whether each line's last two numbers are a confidence and a track id, and no corner.

    One run writes a folder, so any line decides it whose last number cannot be both. That leaves
    lines that end in 1, which is the first track and also the image's bottom edge.
    """
    lengths = set()
    for _, *numbers in _lines(paths):
        if numbers and len(numbers) % 2 == 0:
            last, heights = numbers[-1], numbers[1:-1:2]
            if len(numbers) <= 4 or not last.isdecimal() or (last == "1" and "1" in heights):
                return False
            if last not in ("0", "1"):
                return True
            lengths.add(len(numbers) if last == "1" else 0)
    if lengths != {6}:
        return bool(lengths - {0})
    cause = f"{paths[0].parent}: its lines may be triangles, or boxes with a track id"
    choices = {"corner": "they are triangles", "track": "they are boxes"}
    return source.choose(cause, "last-pair", choices) == "track"


def _instances(names: dict[int, str], has_ids: bool, path: Path, header: Header) -> Instances:
    """Fill the shapes of one label file. `has_ids` is the answer of `_has_track_ids`."""
    lines = {n: line.split() for n, line in enumerate(read_text(path).splitlines(), 1)}
    lines = {n: words for n, words in lines.items() if words}
    rows = {n: _parsed(n, words, has_ids) for n, words in lines.items()}
    polygons = {n: row for n, row in rows.items() if len(row[1]) > 2}
    # A prediction has a confidence on every line, so a lone odd number is half of a lost corner.
    odd = [n for n in polygons if len(lines[n]) % 2 == 0]
    if odd and len(odd) < len(polygons):
        raise InputError(f"line {odd[0]} is not a class followed by pairs of x and y")
    shape, found, boxes = header.shape, list[Instance](), list[Instance]()
    rings = [points * shape[::-1] for _, points, _ in polygons.values()]
    require_drawable([ring.ravel().tolist() for ring in rings], shape)
    for n, (index, shares, track) in rows.items():
        points, name = shares * shape[::-1], names.get(index, unnamed(index))
        if n in polygons:
            found.append(Instance(_filled(points, shape), name, False, track, n))
        else:
            (left, top), (right, bottom) = points[0] - points[1] / 2, points[0] + points[1] / 2
            boxes.append(Instance(box_mask(left, top, right, bottom, shape), name, False, track, n))
    return Instances(largest_first(found), [], largest_first(boxes))


def _parsed(number: int, words: list[str], has_ids: bool) -> tuple[int, Doubles, int]:
    """Return the class, the (N, 2) points and the track id, or 0, of line `number`.

    Ultralytics ends a prediction with its confidence, its track id, or both.
    """
    try:
        index, *values = map(float, words)
    except ValueError as error:
        raise InputError(f"line {number} is not numbers with spaces between") from error
    if len(values) < 4 or not index.is_integer() or index < 0:
        raise InputError(f"line {number} is not a class followed by pairs of x and y")
    last, is_whole = values[-1], words[-1].isdecimal()
    extra = len(values) % 2 or 2 * (is_whole and len(values) > 4 and (has_ids or last > 1))
    checked = np.array(values[: len(values) - bool(extra and is_whole)])
    if not np.abs(checked - 0.5).max() <= 0.5 + _OVERHANG:
        raise InputError(f"line {number} has coordinates that are not between 0 and 1")
    track = int(last) if extra and is_whole and last <= MAX_LABEL else 0
    return int(index), np.reshape(values[: len(values) - extra], (-1, 2)), track


def _filled(points: Doubles, shape: tuple[int, int]) -> Runs:
    """Fill a ring of (x, y) by the even-odd rule, with every pixel of its edges, as trainers do.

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


class _YoloWriter(TrainingWriter):
    """Writes the folders and the YAML file that Ultralytics reads for any of its tasks."""

    def _points(self, sample: Sample, number: int, mask: Runs) -> Doubles:
        """Return the (N, 2) pairs of x and y, in pixels, that describe one object."""
        raise NotImplementedError

    def write_page(self, out: Staging, sample: Sample, stem: str) -> tuple[str, str, str]:
        suffix, data = training_image(sample)
        lines = []
        for number, mask in sample.objects.each().items():
            points = self._points(sample, number, mask) / mask.shape[::-1]
            numbers = " ".join(f"{value:.6f}" for value in points.ravel().tolist())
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


class YoloBoxWriter(_YoloWriter):
    """Writes each object as the centre and the size of its box."""

    def _points(self, sample: Sample, number: int, mask: Runs) -> Doubles:
        top, left, bottom, right = mask.box
        if number not in sample.content.own:  # an imported box is surer than its suggested mask
            top, left, bottom, right = sample.content.boxes.get(number, mask.box)
        return np.array([[(left + right) / 2, (top + bottom) / 2], [right - left, bottom - top]])


class YoloPolygonWriter(_YoloWriter):
    """Writes each object as one ring, through its edge pixels' centres since readers truncate."""

    def __init__(self, request: ExportRequest) -> None:
        self._maker = PolygonMaker(request.tolerance, _overlap)
        super().__init__(request)

    @property
    def summary(self) -> str:
        return self._maker.summary

    def _points(self, sample: Sample, number: int, mask: Runs) -> Doubles:
        from ...masks.outline import pixel_rings  # loads SciPy, which reading can do without

        (ring,) = self._maker.polygons([pixel_rings(mask.crop(mask.box, dtype=bool))])
        return (ring + np.array(mask.box[:2]) + 0.5)[:, ::-1]


def _overlap(exact: Polygons, simplified: Polygons) -> float:
    """Return the IoU of two versions of a ring, as trainers fill them."""
    height, width = (exact[0].max(axis=0) + 1).tolist()
    one, other = (_filled(r[:, ::-1].astype(float), (height, width)) for r in (*exact, *simplified))
    return one.where(other).area / one.over(other).area


def _quoted(text: str) -> str:
    """Quote any text for YAML, in which a bare `no` would be false and `1.10` a number."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(escaped)}"'
