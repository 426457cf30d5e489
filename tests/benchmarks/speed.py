"""Our times beside the rivals', as medians of ratios taken photo by photo, on one thread.

python -m tests.benchmarks.speed DATA
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from skimage.segmentation import felzenszwalb

from scribblecut.core import Segmenter, egbis, segment
from scribblecut.core.masks.raster import rasterise
from scribblecut.core.masks.runs import Runs
from scribblecut.core.masks.stroke import Stroke
from scribblecut.core.settings import Settings
from scribblecut.core.solve.segmenter import warm_up
from training.photos import load_photos

from .corrections import dab
from .rivals import GrabCut, markers, rgb
from .timing import timed


def drag_time(segmenter, strokes, moves=12):
    """The median time to rasterise and preview a new stroke that enters a new node at each move."""
    drawn, shape = Runs.from_dense(strokes), segmenter.shape
    start = np.argwhere(strokes > 0)[0, ::-1]
    path = [
        tuple(point) for point in start + np.arange(moves)[:, None] * np.array(shape[::-1]) / 60
    ]

    def move(count):
        marks, _ = rasterise((Stroke(1, max(shape) / 100, tuple(path[:count])),), shape, drawn)
        segmenter.preview(marks, Settings())

    move(1)
    return np.median([timed(move, count)[0] for count in range(2, moves + 1)])


def compare(photo, large):
    """(work, ours, rival's) for one photo. Every update has new strokes, so none is cached."""
    pixels, strokes, image = photo.pixels, photo.strokes, rgb(photo.pixels)
    grab_cut, segmenter = GrabCut(pixels), Segmenter(pixels)
    yield (
        "First mask / five grabCut rounds",
        timed(segment, pixels, strokes)[0],
        timed(grab_cut, strokes)[0],
    )
    mask, times = segmenter.segment(strokes), []
    for _ in range(3):
        strokes = dab(strokes, mask, photo.truth)
        seconds, mask = timed(segmenter.segment, strokes)
        times.append((seconds, timed(grab_cut, strokes)[0]))
    yield "Refined update / one grabCut round", *np.median(times, axis=0)
    watershed = np.median(
        [timed(cv2.watershed, image, markers(photo.strokes))[0] for _ in range(3)]
    )
    yield "Preview / watershed", drag_time(segmenter, photo.strokes), watershed
    if large:
        big, strokes = (
            cv2.resize(p, None, fx=8, fy=8, interpolation=how)
            for p, how in ((pixels, cv2.INTER_CUBIC), (photo.strokes, cv2.INTER_NEAREST))
        )
        yield (
            "Preview at 12 MP / watershed at 0.2 MP",
            drag_time(Segmenter(big), strokes),
            watershed,
        )
    ours = timed(egbis, image)[0]
    opencv = cv2.ximgproc.segmentation.createGraphSegmentation(0.8, 100, 20)
    yield "egbis / OpenCV's", ours, timed(opencv.processImage, image)[0]
    yield "egbis / scikit-image's", ours, timed(felzenszwalb, image, 100, 0.8, 20)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every nth photo")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    warm_up()
    egbis(np.zeros((8, 8, 3), np.uint8))
    times = defaultdict(list)
    for photo in load_photos(args.data, ["scribbled"])[:: args.every]:
        for work, *pair in compare(photo, large=photo.truth.size == 500 * 375):
            times[work].append(pair)
    print("Work / rival | Ours, ms | Rival, ms | Times faster")
    for work, pairs in times.items():
        ours, rival = np.array(pairs).T * 1000
        print(work, *(f"{np.median(x):.2f}" for x in (ours, rival, rival / ours)), sep=" | ")


if __name__ == "__main__":
    main()
