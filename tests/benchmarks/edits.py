"""Strokes as local edits, through `Document`: accuracy, the sliders, and what each stage adds.

    python -m tests.benchmarks.edits DATA --folds FOLDS

FOLDS is the folder that `python -m training` writes. With it, each photo is scored by weights that
never saw it. Without it, the shipped weights are used, which is fair only on other photos.
"""

import argparse
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from scipy import ndimage
from skimage.measure import perimeter

from scribblecut.core import Document, Segmenter
from scribblecut.core.evaluation.metrics import jaccard
from scribblecut.core.solve import nodes
from scribblecut.core.solve.coarse import CoarseMask
from training import user
from training.photos import load_photos

from .accuracy import predictor_for
from .corrections import HARM, spoilt

CORRECTIONS = 8
BETAS = 0, 0.25, 0.5, 1, 2, 3, 5
KS = 20, 100, 1000
# Without the cut, each node takes its likelier label.
NO_CUT = ((nodes, "minimise", lambda graph, potts, start, *_: start),)
NO_REFINEMENT = ((CoarseMask, "refined", lambda self, *_: self.enlarged),)
STAGES = {
    "predictor": NO_CUT + NO_REFINEMENT,
    "predictor, SNCut&MRF": NO_REFINEMENT,
    "predictor, refinement": NO_CUT,
    "all three": (),
}


def path_of(stroke):
    """The (x, y) points along the middle of a drawn line, and its radius."""
    pixels = np.argwhere(stroke)[:, ::-1] + 0.5
    offsets = pixels - pixels.mean(axis=0)
    along = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, 1]
    piece = ((along - along.min()) // 5).astype(int)
    points = [pixels[piece == number].mean(axis=0) for number in np.unique(piece)]
    return points, len(pixels) / (np.ptp(along) + 1) / 2


def opened(args, photo):
    """The photo's document after the person's object stroke."""
    path = args.data / photo.set / "images" / photo.name
    document = Document.open(path, assist=args.assist, predictor=predictor_for(photo, args.folds))
    points, radius = path_of(photo.strokes > 0)
    document.draw(points, 1, radius)
    return document


def corrected(args, shapes, photo):
    """The Jaccard at first and after each correction, and the shares of them that break
    something and that act elsewhere or the wrong way."""
    rng, truth = np.random.default_rng([args.seed, zlib.crc32(photo.name.encode())]), photo.truth
    document = opened(args, photo)
    mask = document.mask()
    jaccards, broke, strayed = [jaccard(mask, truth)], [], []
    while len(broke) < CORRECTIONS and (worst := user.worst_error(mask, truth)):
        stroke = user.correction(*worst, rng.choice(shapes), rng)
        document.draw(stroke.points, stroke.label, stroke.radius)
        before, mask = mask, document.mask()
        changed = mask != before
        parts, count = ndimage.label(changed, np.ones((3, 3)))
        touched = np.unique(parts[changed & (user.painted((stroke,), truth) != 0)])
        strayed.append(len(touched) < count or (mask[changed] != (stroke.label > 0)).any())
        broke.append(spoilt(before, mask, truth) > HARM)
        jaccards.append(jaccard(mask, truth))
    return jaccards[0], jaccards[:4][-1], jaccards[-1], np.mean(broke), np.mean(strayed)


def ablated(args, stages, photo):
    """Jaccard from all four strokes at once, then what `corrected` gives."""
    with ExitStack() as stack:
        for replacement in STAGES[stages]:
            stack.enter_context(patch.object(*replacement))
        predictor = predictor_for(photo, args.folds)
        mask = Segmenter(photo.pixels, assist=args.assist, predictor=predictor).segment(
            photo.strokes
        )
        return jaccard(mask, photo.truth), *corrected(args, user.SHAPES, photo)


def slid(args, photo):
    """The area at each β over the default's; the area at β = 0 for each k, over the stroke's;
    and for an edit and for `segment`, the outline and the area at γ = 0.5 over those at 0."""
    document = opened(args, photo)

    def adjusted(k=100, beta=3, gamma=0.05):
        document.adjust(1, k=k, beta=beta, gamma=gamma)
        return document.mask()

    areas = np.array([adjusted(beta=beta).sum() for beta in BETAS])
    snapped = [adjusted(k=k, beta=0).sum() / np.sum(photo.strokes > 0) for k in KS]
    predictor, ratios = predictor_for(photo, args.folds), []
    segmenter = Segmenter(photo.pixels, assist=args.assist, predictor=predictor)
    for solve in (adjusted, partial(segmenter.segment, photo.strokes)):
        rough, smooth = solve(gamma=0), solve(gamma=0.5)
        ratios += [perimeter(smooth) / perimeter(rough), smooth.sum() / rough.sum()]
    return *(areas / areas[BETAS.index(3)]), *snapped, *ratios


def report_corrections(each):
    print("Corrections | After one stroke | After 3 | After 8 | Breaking | Elsewhere")
    for name, shapes in (("varied", user.SHAPES), ("lines", ["line"]), ("dabs", ["dab"])):
        first, third, last, broke, strayed = each(corrected, shapes).mean(axis=0)
        print(f"{name} | {first:.3f} | {third:.3f} | {last:.3f} | {broke:.1%} | {strayed:.1%}")


def report_stages(each):
    print("Stages | All strokes at once | After one stroke | After 8 | Breaking")
    for stages in STAGES:
        at_once, first, _, last, broke, _ = each(ablated, stages).mean(axis=0)
        print(f"{stages} | {at_once:.3f} | {first:.3f} | {last:.3f} | {broke:.1%}")


def report_sliders(each):
    areas, snapped, smoothed = np.split(each(slid), np.cumsum([len(BETAS), len(KS)]), axis=1)
    print("Median area by β:", dict(zip(BETAS, np.median(areas, 0).round(2).tolist(), strict=True)))
    print(f"Photos on which it rises at every step: {(np.diff(areas) > 0).all(axis=1).mean():.0%}")
    print("At β = 0, by k:", dict(zip(KS, np.median(snapped, 0).round(1).tolist(), strict=True)))
    for name, (outline, area) in zip(("edit", "segment"), np.split(smoothed.T, 2), strict=True):
        print(
            f"γ = 0.5, {name}: the outline is {1 - np.median(outline):.1%} shorter at the median,",
            f"and the area moves {np.percentile(np.abs(area - 1), 90):.1%} at the 90th percentile",
        )


REPORTS = {"corrections": report_corrections, "sliders": report_sliders, "stages": report_stages}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--folds", type=Path)
    parser.add_argument("--assist", action="store_true", help="predict with SAM 2.1")
    parser.add_argument("--only", nargs="+", choices=REPORTS, default=list(REPORTS))
    parser.add_argument("--every", type=int, default=1, help="take every nth photo")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    args = parser.parse_args()
    photos = load_photos(args.data, ["scribbled"])[:: args.every]
    with ProcessPoolExecutor(args.jobs, initializer=cv2.setNumThreads, initargs=(1,)) as pool:

        def each(measure, *options):
            return np.array(list(pool.map(partial(measure, args, *options), photos)))

        for name in args.only:
            REPORTS[name](each)


if __name__ == "__main__":
    main()
