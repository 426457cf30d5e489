"""How well `scribblecut apply` links a stack, beside the usual tools in the same run.

python -m tests.benchmarks.linking DATA [volumes] [tracks] [speed]
"""

import argparse
import contextlib
import io
import tempfile
import time
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

from scribblecut.app.cli import main as command
from scribblecut.core import Document
from scribblecut.core.document.linking import linked
from scribblecut.core.document.suggestions import DEFAULT_SPLIT, RegionOptions
from scribblecut.core.masks.runs import Runs

from .linking_cases import moving_cells, packed_cells, photographed
from .series_cases import Forest, generated_strokes, matched_f1


def applied(pixels, axes, page, strokes, split=DEFAULT_SPLIT):
    """The exported label TIFF and the saved work, after strokes on one page and `apply`."""
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(io.StringIO()):
        folder, out = Path(name, "stack"), Path(name, "out")
        folder.mkdir()
        tifffile.imwrite(folder / "a.tif", pixels, imagej=True, metadata={"axes": f"{axes}YX"})
        document = Document.open(folder / "a.tif")
        document.store.classes.set_regions(RegionOptions(split))
        document.configure(page, {"everywhere": True})
        document.import_strokes(Runs.from_dense(strokes), page)
        document.save()
        assert command(["apply", str(folder)]) == 0
        assert command(["export", str(folder), "--format", "tiff", "-o", str(out)]) == 0
        labels = tifffile.imread(next(out.glob("*.tif"))).astype(np.int64)
        return labels, Document.open(folder / "a.tif").work


def strokes_on(truth, page):
    return generated_strokes(np.int16(truth.reshape(-1, *truth.shape[-2:])[page] > 0))


def forest_mask(pixels, page, strokes):
    trees = Forest(pixels[page]).fit(strokes)
    return np.array([Forest(p).labels(trees, strokes * (n == page)) for n, p in enumerate(pixels)])


def watershed_scores(mask, truth, spacing):
    """F1 of a 3-D distance watershed for each smoothing, distance between peaks and least size."""
    distance, scores = ndimage.distance_transform_edt(mask, (spacing, 1, 1)), []
    parts = ndimage.label(mask)[0]
    for sigma, apart in product((0, 1, 2), (2, 3, 4, 5, 7, 10)):
        depth = ndimage.gaussian_filter(distance, (sigma / spacing, sigma, sigma))
        window = np.ones((2 * round(apart / spacing) + 1, 2 * apart + 1, 2 * apart + 1))
        peaks = peak_local_max(depth, footprint=window, labels=parts, exclude_border=False)
        markers = np.zeros(mask.shape, np.int32)
        markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
        bodies = watershed(-depth, markers, mask=mask > 0)
        sizes = np.bincount(bodies.ravel())[bodies]
        scores += [matched_f1(bodies * (sizes >= least), truth) for least in (0, 20, 50, 100)]
    return np.reshape(scores, (-1, 4))


def volumes(data):
    pixels, truth = read(data, "nuclei")
    sets = {"nuclei": [(pixels, truth, page, 1) for page in range(3, 31, 3)]}
    for name, radius, spacing, side in (
        ("radius 7", 7, 1, 72),
        ("radius 11, slices 4 apart", 11, 4, 128),
        ("radius 16, slices 2 apart", 16, 2, 128),
    ):
        cells = packed_cells(100 + radius, radius, spacing, side, 5 * radius)
        sets[name] = [(photographed(cells, 1, spacing), cells, len(cells) // 2, spacing)]
    print("| Volume | forest | with its best size limit | apply | with splitting off |")
    for name, cases in sets.items():
        theirs, ours = [], []
        for pixels, truth, page, spacing in cases:
            strokes = strokes_on(truth, page)
            theirs.append(watershed_scores(forest_mask(pixels, page, strokes), truth, spacing))
            runs = (applied(pixels, "Z", page, strokes, split) for split in (DEFAULT_SPLIT, None))
            ours.append([matched_f1(labels, truth) for labels, _ in runs])
        rival = np.mean(theirs, axis=0)
        print_row(name, rival[:, 0].max(), rival.max(), *np.mean(ours, axis=0))


def jaccards(one, other):
    """The Jaccard index of each label of one picture with each of another, by label."""
    shared = np.zeros((one.max() + 1, other.max() + 1))
    np.add.at(shared, (one, other), 1)
    union = shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared
    shared[0] = shared[:, 0] = 0
    return shared / union.clip(1)


def overlap_links(truth):
    """The cells of successive frames that overlap each other most, for masks with no tracks."""
    links = []
    for before, after in pairwise(truth):
        table = jaccards(before, after)
        is_best = (table == table.max(axis=0)) & (table == table.max(axis=1)[:, None])
        links.append(np.argwhere(is_best & (table > 0)).tolist())
    return links


def id_links(truth):
    return [[(n, n) for n in np.intersect1d(a[a > 0], b[b > 0])] for a, b in pairwise(truth)]


def nearest_tracks(labels, reach):
    """The usual tracker: an assignment by the squared distances of centres, within `reach`."""
    tracks, last, ids, count = np.zeros_like(labels), np.zeros((0, labels.ndim - 1)), [], 0
    for frame, out in zip(labels, tracks, strict=True):
        cells = np.unique(frame[frame > 0])
        centres = np.reshape(ndimage.center_of_mass(frame > 0, frame, cells), (-1, frame.ndim))
        costs = np.linalg.norm(last[:, None] - centres, axis=2).clip(max=reach) ** 2
        table = np.zeros(frame.max() + 1, int)
        table[cells] = np.arange(count + 1, (count := count + len(cells)) + 1)
        for row, column in zip(*linear_sum_assignment(costs), strict=True):
            if costs[row, column] < reach**2:
                table[cells[column]] = ids[row]
        out[:], last, ids = table[frame], centres, table[cells]
    return tracks


def found_cells(labels, truth):
    """For each frame, the id that each true cell was found with, at a Jaccard index above 0.5."""
    return [
        dict(np.argwhere(jaccards(*pair) > 0.5).tolist())
        for pair in zip(truth, labels, strict=True)
    ]


def right_links(found, links, parents):
    """Whether each true link between two found cells has one id, or a mother and her daughter."""
    pairs = [
        (before[one], after[other])
        for (before, after), each in zip(pairwise(found), links, strict=True)
        for one, other in each
        if one in before and other in after
    ]
    return [one == other or parents.get(other) == one for one, other in pairs]


def tracks(data):
    pixels, truth = read(data, "hela")
    cases = {"hela": (pixels, truth, "T", 0, overlap_links(truth), None)}
    pixels, truth = read(data, "cho")
    cases["cho"] = pixels, truth, "TZ", 1, overlap_links(truth), None
    for name, options in {
        "crowded": {"count": 130},
        "fast": {"step": 6},
        "small and steady": {"radius": 4, "step": 6, "inertia": 0.9, "count": 50},
        "shaken": {"drift": 6},
    }.items():
        truth, mothers = moving_cells(100 + len(cases), **options)
        cases[name] = photographed(truth, 1), truth, "T", 0, id_links(truth), mothers
    print("| Time-lapse | nearest | apply | by id alone | links | daughters right, true, made |")
    for name, (pixels, truth, axes, page, links, mothers) in cases.items():
        labels, work = applied(pixels, axes, page, strokes_on(truth, page))
        found = found_cells(labels, truth)
        rivals = (found_cells(nearest_tracks(labels, reach), truth) for reach in (10, 20, 40))
        rival = max(np.mean(right_links(each, links, {})) for each in rivals)
        right, by_id = (right_links(found, links, parents) for parents in (work.parents, {}))
        divisions = [
            work.parents.get(after[cell]) == before[mothers[cell]]
            for before, after in pairwise(found)
            for cell in after
            if mothers and mothers.get(cell) in before
        ]
        daughters = f"{sum(divisions)}, {len(divisions)}, " * bool(mothers) + str(len(work.parents))
        print_row(name, rival, np.mean(right), np.mean(by_id), len(right), daughters)
        if axes == "TZ":
            print_row(f"{name}, F1 of bodies", np.mean(list(map(matched_f1, labels, truth))))


def speed(_):
    """Processor time on 200 pages of 384 × 384 pixels."""
    cells = packed_cells(0, 7, 2, 96, 100, tightness=1.1)
    truth = {"Z": np.tile(cells, (4, 4, 4))}
    movie = moving_cells(0, 5, 2, count=90, frames=20, side=192)[0]
    truth["T"] = np.tile(np.concatenate([movie, movie[::-1]]), (5, 2, 2))
    print("| Axis | regions | objects | apply and export, s | linking alone, s |")
    for axes, cells in truth.items():
        pixels, strokes = photographed(cells, 0), strokes_on(cells, 0)
        start = time.process_time()
        labels, work = applied(pixels, axes, 0, strokes)
        middle = time.process_time()
        linked(work, RegionOptions(DEFAULT_SPLIT))
        regions = sum(len(page.suggested_ids) for page in work.pages.values())
        times = round(middle - start, 1), round(time.process_time() - middle, 1)
        print_row(axes, regions, int(labels.max()), *map(str, times))


def read(data, name):
    pixels, truth = (tifffile.imread(data / f"stacks/{k}/{name}.tif") for k in ("images", "truth"))
    return pixels, truth.astype(np.int64)


def print_row(name, *cells):
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def main():
    parts = {part.__name__: part for part in (volumes, tracks, speed)}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
