"""The classical tools, each as a function from strokes to a mask for one photo."""

import cv2
import numpy as np
from skimage.color import rgb2lab
from skimage.segmentation import random_walker as skimage_random_walker

FIRST_ROUNDS = 5


def rgb(pixels):
    return np.ascontiguousarray(
        np.atleast_3d(pixels)[..., [0, 0, 0] if pixels.ndim == 2 else [0, 1, 2]]
    )


def markers(strokes):
    """1 on the object and 2 on background. With no background stroke, the border stands in."""
    seeds = np.where(strokes < 0, 2, strokes).astype(np.int32)
    if not (strokes < 0).any():
        frame = np.ones(strokes.shape, bool)
        frame[2:-2, 2:-2] = False  # two pixels, since watershed overwrites the outermost
        seeds[frame & (seeds == 0)] = 2
    return seeds


class GrabCut:
    """Five rounds at first, then one more from the kept models after each change."""

    def __init__(self, pixels):
        self.image, self.state = rgb(pixels), None
        self.models = np.zeros((1, 65)), np.zeros((1, 65))

    def __call__(self, strokes):
        first = self.state is None
        if first:
            cv2.setRNGSeed(0)
            self.state = np.full(strokes.shape, cv2.GC_PR_BGD, np.uint8)
        seeds = markers(strokes)
        self.state[seeds == 1], self.state[seeds == 2] = cv2.GC_FGD, cv2.GC_BGD
        rounds, mode = (FIRST_ROUNDS, cv2.GC_INIT_WITH_MASK) if first else (1, cv2.GC_EVAL)
        cv2.grabCut(self.image, self.state, None, *self.models, rounds, mode)
        return self.state & 1


def watershed(pixels):
    image = rgb(pixels)
    return lambda strokes: (cv2.watershed(image, markers(strokes)) == 1) | (strokes > 0)


def random_walker(pixels):
    lab = rgb2lab(rgb(pixels))
    return lambda strokes: (
        skimage_random_walker(lab, markers(strokes), 1000, "bf", channel_axis=-1) == 1
    )


RIVALS = {"grabCut": GrabCut, "watershed": watershed, "random_walker": random_walker}
