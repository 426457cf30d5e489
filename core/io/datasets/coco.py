"""COCO instance annotations."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
from pycocotools import mask as coco_mask

from ...arrays import Int64s
from ...errors import InputError
from ...image.picture import Header
from ...masks.runs import Runs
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
    read_json_text,
    require_drawable,
    require_fit,
    unnamed,
)
from .polygons import PolygonMaker, Polygons
from .rle import decompressed, from_counts, to_counts
from .sample import Category, Sample
from .split import TRAIN
from .staging import Staging
from .training_image import training_image
from .writer import ExportRequest, TrainingWriter

_OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_")  # beside `instances_`


class _Category(msgspec.Struct):
    id: int
    name: str | int | None = None
    supercategory: str | None = None


class _CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    height: int | None = None
    width: int | None = None


class _Rle(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[Annotated[int, msgspec.Meta(ge=0, lt=2**40)]]


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    category_id: int
    segmentation: msgspec.Raw = msgspec.Raw(b"null")  # decoded when its image's turn comes
    bbox: msgspec.Raw = msgspec.Raw(b"null")  # read only if there is no segmentation
    iscrowd: float | bool | None = None


class _CocoFile(msgspec.Struct):
    images: list[_CocoImage]
    annotations: list[_Annotation]
    categories: list[_Category] = []
    info: Any = None


_Rings = list[list[float]]  # the polygons of one instance, each as x, y, x, y and so on
_LIST = re.compile(r"\s*\[")  # other tools' files are lists, and may have the same keys
_BBOX = msgspec.json.Decoder(tuple[float, float, float, float], strict=False)
_SEGMENTATION = msgspec.json.Decoder(_Rle | list[list[float] | float] | None, strict=False)


def read_coco(source: Source) -> Dataset:
    """List the images of every COCO file of instances in `source`. No mask is decoded yet."""
    dataset = Dataset()
    for path in sorted(source.files(".json"), key=lambda path: path.name.startswith(_OTHER_TASKS)):
        if dataset.entries and path.name.startswith(_OTHER_TASKS):
            break
        try:
            text = read_json_text(path)
            has_keys = '"image_id"' in text or ('"annotations"' in text and '"images"' in text)
            if has_keys and not _LIST.match(text):
                _add_file(dataset, path, msgspec.json.decode(text, type=_CocoFile, strict=False))
        except InputError as error:
            dataset.skipped.append(str(error))
        except (msgspec.DecodeError, RecursionError) as error:
            dataset.skipped.append(f"{path}: it is not a COCO file of instances ({error})")
    return dataset


def _add_file(dataset: Dataset, path: Path, file: _CocoFile) -> None:
    by_image = defaultdict(list)
    for annotation in file.annotations:
        by_image[str(annotation.image_id)].append(annotation)
    classes = _classes(file)
    dataset.classes += classes.values()
    is_label_studio = isinstance(file.info, dict) and file.info.get("contributor") == "Label Studio"
    ids = Counter(str(image.id) for image in file.images)
    for image in file.images:
        if ids[str(image.id)] > 1:
            dataset.skipped.append(f"{path} ({image.file_name}): another image has the same id")
        else:
            annotations = by_image.get(str(image.id), [])
            read = partial(_instances, image, annotations, classes, is_label_studio)
            dataset.entries.append(Entry(path, image.file_name, read))
    for unlisted in sorted(by_image.keys() - ids.keys()):
        dataset.skipped.append(
            f"{path}: the annotations of image {unlisted}, which it does not list"
        )


def _classes(file: _CocoFile) -> dict[int, ImportedClass]:
    """Return the classes by category id.

    Where two share a name, as in Roboflow's files, one that is used keeps it.
    """
    used = {annotation.category_id for annotation in file.annotations}
    categories = {category.id: category for category in file.categories}
    categories |= {n: _Category(n) for n in sorted(used - categories.keys())}
    given = {n: "" if own.name is None else str(own.name) for n, own in categories.items()}
    names = {n: name.strip() or unnamed(n) for n, name in given.items()}
    owners = {names[n]: n for n in sorted(names, key=lambda n: (n in used, -n))}
    return {
        n: ImportedClass(
            name if owners[name] == n else f"{name} ({n})", n, categories[n].supercategory or ""
        )
        for n, name in names.items()
    }


def _instances(
    image: _CocoImage,
    annotations: list[_Annotation],
    classes: dict[int, ImportedClass],
    is_label_studio: bool,
    header: Header,
) -> Instances:
    size = image.height or header.shape[0], image.width or header.shape[1]
    require_fit(size, header)
    every = [_decoded(annotation.segmentation) for annotation in annotations]
    masked = [n for n, shape in enumerate(every) if shape]
    boxed = {n: box for n, a in enumerate(annotations) if not every[n] and (box := _sides(a.bbox))}
    shapes = [every[n] for n in masked]
    rings = [ring for shape in shapes if isinstance(shape, list) for ring in shape]
    if size != header.shape and all(isinstance(shape, list) for shape in shapes):
        size = _frame_of([*rings, *boxed.values()], size, is_label_studio)
    require_drawable(rings, size)
    coded = [_counts(shape, size) for shape in shapes]
    texts = [counts for counts in coded if isinstance(counts, bytes)]
    unpacked = iter(decompressed(texts) if texts else ())
    counts = [next(unpacked) if isinstance(own, bytes) else own for own in coded]
    masks = from_counts(counts, size) if counts else []

    def instance(position: int, mask: Runs) -> Instance:
        annotation = annotations[position]
        name = classes[annotation.category_id].name
        return Instance(fitted(mask, header), name, bool(annotation.iscrowd), 0, position)

    # The areas are cheaper to get from the counts than from the masks.
    areas = {n: np.add.reduce(own[1::2]) for n, own in zip(masked, counts, strict=True)}
    found = sorted(map(instance, masked, masks), key=lambda each: -areas[each.position])
    boxes = [instance(n, box_mask(x, y, x2, y2, size)) for n, (x, y, x2, y2) in boxed.items()]
    shapeless = ["with no mask and no box"] * (len(annotations) - len(found) - len(boxes))
    return Instances(found, shapeless, largest_first(boxes))


def _sides(bbox: msgspec.Raw) -> list[float]:
    """Return the left, top, right and bottom of a `bbox`, or nothing unless it is four numbers."""
    try:
        x, y, width, height = _BBOX.decode(bbox)
    except msgspec.DecodeError:
        return []
    return [x, y, x + width, y + height]


def _decoded(text: msgspec.Raw) -> _Rle | _Rings:
    """Return a segmentation's RLE or polygons. The list is empty if it has neither."""
    try:
        segmentation = _SEGMENTATION.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"a segmentation is neither polygons nor RLE ({error})") from error
    if isinstance(segmentation, _Rle):
        return segmentation
    if not (rings := [ring for ring in segmentation or () if isinstance(ring, list)]):
        rings = [segmentation or []]  # some tools leave out the outer list
    for ring in rings:
        if len(ring) % 2:
            raise InputError("a polygon has an odd number of coordinates")
    return [ring for ring in rings if len(ring) >= 6]


def _frame_of(rings: _Rings, stored: tuple[int, int], is_label_studio: bool) -> tuple[int, int]:
    """Return the shape in which the polygons of a turned photo lie, if its file gives `stored`.

    Label Studio multiplies shares of the upright photo by the stored size, which is undone here in
    place. Some converters give the stored size with upright points, which then do not fit in it.
    """
    height, width = stored
    if is_label_studio:
        for ring in rings:
            ring[0::2] = [x * height / width for x in ring[0::2]]
            ring[1::2] = [y * width / height for y in ring[1::2]]
        return width, height
    right, bottom = (max((max(ring[n::2]) for ring in rings), default=0) - 1 for n in (0, 1))
    fits_only_upright = (right > width or bottom > height) and right <= height and bottom <= width
    return (width, height) if fits_only_upright else stored


def _counts(shape: _Rle | _Rings, size: tuple[int, int]) -> bytes | Int64s:
    """Return the compressed or plain RLE counts of a segmentation."""
    if isinstance(shape, list):
        # Polygons are filled by COCO's own code, since any other differs along the edge.
        parts = coco_mask.frPyObjects(shape, *size)
        return bytes((coco_mask.merge(parts) if parts[1:] else parts[0])["counts"])
    if shape.size != size:
        raise InputError(f"a mask's size, {list(shape.size)}, is not its image's")
    counts = shape.counts
    return counts.encode() if isinstance(counts, str) else np.array(counts, np.int64)


class _WrittenImage(NamedTuple):
    source: str  # the image's name in its folder
    image: dict[str, Any]
    annotations: list[dict[str, Any]]


class CocoWriter(TrainingWriter):
    """Writes masks as polygons on request, and else as RLE, uncompressed for torchvision's sake."""

    crowd_warning = "Most trainers skip crowds. The Objects menu can clear that mark."
    needs_validation = False

    def __init__(self, request: ExportRequest) -> None:
        self._maker = PolygonMaker(request.tolerance, _overlap) if request.polygons else None
        super().__init__(request)

    @property
    def summary(self) -> str:
        return self._maker.summary if self._maker else ""

    def write_page(self, out: Staging, sample: Sample, stem: str) -> _WrittenImage:
        suffix, data = training_image(sample)
        name, (height, width) = stem + suffix, sample.mask.shape
        out.write(f"images/{name}", data)
        annotations = [
            {
                "category_id": sample.category(number).id,
                "segmentation": self._segmentation(mask, sample.infos[number].crowd),
                "area": mask.area,
                "bbox": [mask.box.left, mask.box.top, mask.box.shape[1], mask.box.shape[0]],
                "iscrowd": int(sample.infos[number].crowd),
            }
            for number, mask in sample.objects.each().items()
        ]
        image = {"file_name": name, "width": width, "height": height}
        return _WrittenImage(self.names.in_folder(sample.image), image, annotations)

    def _segmentation(self, mask: Runs, crowd: bool) -> object:
        """Return a polygon for each separate part, or RLE, which COCO prescribes for crowds."""
        if crowd or not self._maker:
            return {"size": mask.shape, "counts": to_counts(mask)}
        from ...masks.outline import corner_rings  # loads SciPy, which reading can do without

        polygons = self._maker.polygons(corner_rings(mask.crop(mask.box, dtype=bool)))
        return _as_rings([polygon + mask.box[:2] for polygon in polygons])

    def finish(self, out: Staging, results: list[_WrittenImage]) -> None:
        # Ids start at 1, because pycocotools takes 0 for "not matched".
        pages = dict(enumerate(results, 1))
        sides = self.sides
        if set(sides.values()) == {TRAIN}:
            out.write("annotations.json", self._dataset(pages))
            return
        # Under the names that torchvision's scripts have built in.
        for side in sorted(set(sides.values())):
            chosen = {n: page for n, page in pages.items() if sides[page.source] == side}
            for name in (page.image["file_name"] for page in chosen.values()):
                out.rename(f"images/{name}", f"{side}2017/{name}")
            out.write(f"annotations/instances_{side}2017.json", self._dataset(chosen))

    def _dataset(self, pages: dict[int, _WrittenImage]) -> bytes:
        ids = _category_ids(self.categories)
        found = [(n, entry) for n, page in pages.items() for entry in page.annotations]
        dataset = {
            "info": {"description": "Exported by ScribbleCut"},
            "licenses": [],
            "categories": [
                {"id": ids[c.id], "name": c.name, "supercategory": c.supercategory}
                for c in self.categories
            ],
            "images": [{"id": n, **page.image} for n, page in pages.items()],
            "annotations": [
                {"id": n, "image_id": image, **entry, "category_id": ids[entry["category_id"]]}
                for n, (image, entry) in enumerate(found, 1)
            ],
        }
        return json.dumps(dataset, separators=(",", ":")).encode()


def _as_rings(polygons: Polygons) -> list[list[int]]:
    return [polygon[:, ::-1].ravel().tolist() for polygon in polygons]


def _overlap(exact: Polygons, simplified: Polygons) -> float:
    """Return the IoU of two versions of an object's polygons, as pycocotools fills them."""
    size = np.concatenate(exact).max(axis=0).tolist()
    one, other = (
        coco_mask.merge(coco_mask.frPyObjects(_as_rings(each), *size))
        for each in (exact, simplified)
    )
    return float(coco_mask.iou([one], [other], [False])[0, 0])


def _category_ids(categories: Sequence[Category]) -> dict[int, int]:
    """Map each class id to its COCO id: the imported one, or else its own, or else a free one."""
    wanted = {c.id: c.id if c.coco_id is None else c.coco_id for c in categories}
    spare, owners = count(max(wanted.values(), default=0) + 1), dict[int, int]()
    for category in sorted(categories, key=lambda c: (c.coco_id is None, c.id)):
        owners[next(spare) if wanted[category.id] in owners else wanted[category.id]] = category.id
    return {class_id: coco_id for coco_id, class_id in owners.items()}
