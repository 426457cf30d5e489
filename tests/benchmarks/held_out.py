"""Accuracy on pictures that no solver was fitted, tuned or ablated on, beside its rivals.

    python -m tests.benchmarks.held_out DATA [--cache CACHE] [--only singles crowds find]

Keep it so: choose no constant by these figures. It takes about six minutes of one core.
"""

import argparse
import json
import tempfile
import zlib
from collections import defaultdict
from copy import deepcopy
from pathlib import Path

import cv2
import numpy as np
import pycocotools.mask
import tifffile
from PIL import Image

from scribblecut.core import Document, read_image
from scribblecut.core.arrays import Box
from scribblecut.core.evaluation.metrics import OBJECT, jaccard
from scribblecut.core.image.display import to_display
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.sam.sam import SamPredictor
from training import user
from training.cached_sam import CachedSam
from training.crowds import SMALLEST, Crowd
from training.find import Case

from . import find
from .crowds import gestures, objects, overlap
from .published_sam import PromptedSam
from .rivals import FIRST_ROUNDS, GrabCut, rgb

CLIPS = "clips/camel", "clips/dog", "long-clips/bmx-bumps", "long-clips/scooter-gray"
FRAMES = 0, 9, 18
CELL_PAGES = (0, 2), (5, 2)  # the first and last time of `cho`, in its middle slice
PERSON = 1  # COCO's id of the commonest class in both photos
CORRECTIONS = 3
OBJECTS = 10  # the most that are drawn in one crowded picture
ENLARGED = 200  # pixels along a box, as GrabCut sees it
EXAMPLES = 5  # the searches of one picture, each from another example


def seeded(path):
    return np.random.default_rng(zlib.crc32(path.name.encode()))


def singles(data):
    """Yield the kind, path and true mask of each photo of one object."""

    def above(path, level):
        return np.uint8(OBJECT) * (np.array(Image.open(path)) > level)

    for clip in CLIPS:
        for frame in FRAMES:
            truth = above(data / clip / f"truth/{frame:05}.png", 0)
            yield "video frames", data / clip / f"images/{frame:05}.jpg", truth
    for path in sorted((data / "mattes/images").iterdir()):
        yield "toys and plants", path, above(data / f"mattes/alpha/{path.stem}.png", 127)
    for path in sorted((data / "products/images").iterdir())[::2]:  # GrabCut is slow on these
        yield "cars", path, above(data / f"products/truth/{path.stem}.png", 127)


def crowded(data, scratch):
    """Yield each crowded picture as a `Case`. A page of a stack is copied into `scratch`."""

    def case(kind, path, labels):
        masks = [Runs.from_dense(labels == number) for number in np.unique(labels[labels > 0])]
        return Case(kind, path, masks, Runs.empty(labels.shape))

    listed = json.loads((data / "annotated/coco/annotations.json").read_bytes())
    for image in listed["images"]:
        people = defaultdict(list)
        for each in listed["annotations"]:
            if (each["image_id"], each["category_id"]) == (image["id"], PERSON):
                mask = pycocotools.mask.decode(each["segmentation"])
                people[each["iscrowd"]].append(Runs.from_dense(np.ascontiguousarray(mask)))
        path = data / "annotated/coco/images" / image["file_name"]
        yield Case("people", path, people[0], *people[1])
    pixels, labels = (tifffile.imread(data / f"stacks/{n}/cho.tif") for n in ("images", "truth"))
    for page in CELL_PAGES:
        tifffile.imwrite(path := scratch / f"cho-{page[0]}.tif", pixels[page])
        yield case("cells", path, labels[page])
    labels = np.array(Image.open(data / "nuclei/instances.png"))
    yield case("nuclei", data / "nuclei/image.tif", labels)


def ours(path, predictor):
    document = Document.open(path, predictor=predictor)

    def draw(stroke, truth):
        document.draw(stroke.points, stroke.label, stroke.radius)
        return document.mask()

    return draw


def theirs(start, correct):
    """A rival that is given its first stroke by `start`, and each later one by `correct`."""
    calls = iter([start] + [correct] * CORRECTIONS)
    return lambda stroke, truth: next(calls)(user.painted((stroke,), truth))


def grab_cut(picture):
    cut, strokes = GrabCut(to_display(picture)), np.zeros(picture.shape, np.int16)

    def add(stroke):
        np.copyto(strokes, stroke, where=stroke != 0)
        return cut(strokes)

    return theirs(add, add)


def grab_cut_in_box(picture, box):
    """GrabCut from a rectangle, on its enlarged surroundings, or all the box if nothing is left.

    At their own size, GrabCut smooths most small objects away.
    """
    near = box.grown(max(box.shape) // 4 + 1, picture.shape)
    scale = max(round(ENLARGED / max(box.shape)), 1)
    image = cv2.resize(rgb(to_display(picture)[near.slices]), None, fx=scale, fy=scale)
    rectangle = [scale * n for n in (box.left - near.left, box.top - near.top, *box.shape[::-1])]
    state = np.zeros(image.shape[:2], np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(image, state, rectangle, None, None, FIRST_ROUNDS, cv2.GC_INIT_WITH_RECT)
    found = Runs.from_dense(state[scale // 2 :: scale, scale // 2 :: scale] & 1)
    return (found.placed(picture.shape, near) or Runs.rectangle(picture.shape, box)).dense(bool)


def corrected(draw, truth, rng):
    """The Jaccard after a stroke along the object, and after correcting its deepest errors."""
    mask = first = draw(user.object_stroke(truth, rng), truth)
    for _ in range(CORRECTIONS):
        if worst := user.worst_error(mask, truth):
            mask = draw(user.correction(*worst, rng.choice(user.SHAPES), rng), truth)
    return jaccard(first, truth), jaccard(mask, truth)


def print_means(title, scores):
    """Print scores that are kept by row and by kind. Every kind counts the same in the mean."""
    counts = (f"{kind} ({len(values)})" for kind, values in next(iter(scores.values())).items())
    print(f"\n{title}", *counts, "Mean", sep=" | ")
    for name, by_kind in scores.items():
        means = [np.mean(values) for values in by_kind.values()]
        print(name, *(f"{mean:.3f}" for mean in (*means, np.mean(means))), sep=" | ", flush=True)


def report_singles(args, sam):
    scores = defaultdict(lambda: defaultdict(list))
    for kind, path, truth in singles(args.data):
        picture = read_image(path)
        published = PromptedSam(sam, picture, whole_first=True)
        for name, draw in {
            "assist": ours(path, SamPredictor(picture, sam)),
            "SAM": theirs(published.start, published.correct),
            "no model": ours(path, None),
            "GrabCut": grab_cut(picture),
        }.items():
            first, last = corrected(draw, truth, seeded(path))
            scores[f"{name}: one stroke"][kind].append(first)
            scores[f"{name}: after {CORRECTIONS} corrections"][kind].append(last)
    print_means("Jaccard of single objects", scores)


def report_crowds(args, sam):
    scores = defaultdict(lambda: defaultdict(list))
    for case in crowded(args.data, args.cache):
        picture, rng = read_image(case.path), seeded(case.path)
        labels = sum(number * mask.dense() for number, mask in enumerate(case.objects, 1))
        numbers = [n for n, mask in enumerate(case.objects, 1) if mask.area >= SMALLEST]
        chosen = rng.permutation(numbers)[:OBJECTS].tolist()
        crowd = Crowd(case.path, Runs.from_dense(labels), chosen, rng)
        for name, score in gestures(crowd._replace(rng=deepcopy(rng)), sam):
            scores[name][case.kind].append(score)
        for _, truth, stroke in objects(crowd):
            stroked = grab_cut(picture)(stroke, truth) > 0
            boxed = grab_cut_in_box(picture, Runs.from_dense(truth).box)
            scores["GrabCut: one stroke"][case.kind].append(overlap(stroked, truth))
            scores["GrabCut: a box"][case.kind].append(overlap(boxed, truth))
    print_means("Jaccard in crowds", scores)


def report_find(args, sam):
    """The rivals get their best one threshold on these very pictures, and ours has its default."""
    table = defaultdict(lambda: defaultdict(list))
    for case in crowded(args.data, args.cache):
        shape, predictor = case.ignored.shape, SamPredictor(read_image(case.path), sam)
        proposer = predictor.proposer(Box(0, 0, *shape))
        rival = find.Rival(case, proposer, args.cache / f"grid-{case.path.stem}.npz")
        for drawn in case.examples(seed=1)[:EXAMPLES]:
            example = case.objects[drawn]
            search, _ = find.searched(predictor, shape, None, [example])
            rest = [mask for mask in case.objects if mask is not example]
            rows = {"find": [find.scored(search.found([example]), rest, case)]}
            rows |= rival.counts(find.pooled(proposer, [example], shape), drawn)
            for name, counts in rows.items():
                table[name][case.kind].append(counts)
    find.report("The rest from one example", table)


REPORTS = {"singles": report_singles, "crowds": report_crowds, "find": report_find}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=REPORTS, default=list(REPORTS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps encodings between runs")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        args.cache = args.cache or Path(scratch)
        sam = CachedSam(args.cache)
        for name in args.only:
            REPORTS[name](args, sam)


if __name__ == "__main__":
    main()
