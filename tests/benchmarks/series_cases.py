"""Sets of similar images with strokes, and the random forest that "everywhere" is held against."""

from typing import NamedTuple

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage.draw import line
from skimage.feature import multiscale_basic_features, peak_local_max
from skimage.segmentation import watershed
from sklearn.ensemble import RandomForestClassifier

from scribblecut.core import BACKGROUND, read_image

STROKE_LENGTH = 36  # pixels, as in series
STROKE_LABELS = np.int16([0, 1, 2, BACKGROUND])  # by palette index
# The pages of the stacks that make up each set that nothing was tuned on.
PAGES = {
    "tissue": (2, 9, 16),
    "hela": (0, 0.5, -1),
    "cho": (2, 0.5, -3),
    "nuclei": (0.3, 0.5, 0.7),
    "hippocampus1": (0.4, 0.5, 0.6),
}


class Case(NamedTuple):
    pixels: np.ndarray
    truth: np.ndarray  # classes, from 1
    strokes: np.ndarray
    instances: np.ndarray | None = None


def series(data):
    sets = {}
    for folder in sorted(path for path in (data / "series").iterdir() if path.is_dir()):
        for path in sorted((folder / "images").iterdir()):
            truth, strokes = (
                np.array(Image.open(folder / kind / f"{path.stem}.png"))
                for kind in ("truth", "strokes")
            )
            pixels, nuclei = read_image(path).pixels, folder.name.startswith("nuclei")
            case = _case(pixels, truth, nuclei)._replace(strokes=STROKE_LABELS[strokes])
            sets.setdefault(folder.name, []).append(case)
    return sets


def held_out(data):
    """Pages of the stacks and the single micrograph, with strokes made here."""
    sets = {}
    for name, places in PAGES.items():
        path = data / f"stacks/images/{name}.tif"
        truth = tifffile.imread(data / f"stacks/truth/{name}.tif")
        truth = truth.reshape(-1, *truth.shape[-2:])
        pages = [int(n * len(truth) if isinstance(n, float) else n) % len(truth) for n in places]
        nuclei = name in ("hela", "cho", "nuclei")
        sets[f"stack {name}"] = [_case(read_image(path, n).pixels, truth[n], nuclei) for n in pages]
    (image,) = (path for path in (data / "nuclei").iterdir() if path.suffix == ".tif")
    truth = read_image(data / "nuclei/instances.png").pixels
    sets["micrograph"] = [_case(read_image(image).pixels, truth, True)]
    return {
        name: [case._replace(strokes=generated_strokes(case.truth)) for case in cases]
        for name, cases in sets.items()
    }


def _case(pixels, truth, has_instances):
    classes = (truth > 0 if has_instances else truth).astype(np.int16)
    return Case(pixels, classes, None, truth if has_instances else None)


def generated_strokes(truth, count=20):
    """Short lines clipped to their class. Half of the background's begin near an object."""
    random, strokes = np.random.default_rng(0), np.zeros(truth.shape, np.int16)
    near = ndimage.binary_dilation(truth > 0, iterations=12)
    length = min(STROKE_LENGTH, min(truth.shape) // 6)
    for label in np.unique(truth):
        inside = truth == label
        core = ndimage.binary_erosion(inside)
        inside = core if core.sum() > inside.sum() / 3 else inside
        for number in range(count):
            places = np.argwhere(inside & near if number % 2 else inside)
            start, angle = random.choice(places), random.uniform(0, 2 * np.pi)
            end = start + length * np.array([np.sin(angle), np.cos(angle)])
            drawn = np.zeros(truth.shape, bool)
            drawn[line(*start, *end.clip(0, np.subtract(truth.shape, 1)).astype(int))] = True
            strokes[ndimage.binary_dilation(drawn) & inside] = label or BACKGROUND
    return strokes


def fewer(case, count=5):
    """`count` strokes a class. Strokes that cross are one part, so each is cut to a length."""
    random, strokes = np.random.default_rng(0), np.zeros_like(case.strokes)
    rows, columns = np.indices(strokes.shape)
    for label in np.unique(case.strokes[case.strokes != 0]):
        for _ in range(count):
            parts = ndimage.label((case.strokes == label) & (strokes == 0), np.ones((3, 3)))[0]
            if parts.any():
                y, x = random.choice(np.argwhere(parts))
                close = np.hypot(rows - y, columns - x) <= STROKE_LENGTH * 2 / 3
                strokes[(parts == parts[y, x]) & close] = label
    return case._replace(strokes=strokes)


def jaccard(labels, truth):
    """The mean over the classes in `truth`, without the background."""
    sets = [(labels == label, truth == label) for label in np.unique(truth[truth > 0])]
    return np.mean([np.count_nonzero(a & b) / np.count_nonzero(a | b) for a, b in sets])


def matched_f1(regions, instances):
    """Of the pairs that overlap by more than half their union, which no region does twice."""
    shared = np.zeros((regions.max() + 1, int(instances.max()) + 1))
    np.add.at(shared, (regions, instances), 1)
    found, true = shared.sum(axis=1)[1:, None], shared.sum(axis=0)[1:]
    matched = np.count_nonzero(3 * shared[1:, 1:] > found + true)
    return 2 * matched / (np.count_nonzero(found) + np.count_nonzero(true))


class Forest:
    """The usual tool: 50 trees on scikit-image's features. It keeps the stroked pixels' labels."""

    def __init__(self, pixels):
        axis = -1 if pixels.ndim == 3 else None
        features = multiscale_basic_features(
            pixels, sigma_min=0.7, sigma_max=11.2, channel_axis=axis
        )
        self.rows = features.reshape(-1, features.shape[2])

    def fit(self, strokes):
        marked = np.flatnonzero(strokes)
        trees = RandomForestClassifier(50, random_state=0)
        return trees.fit(self.rows[marked], strokes.flat[marked].clip(0))

    def labels(self, trees, strokes):
        labels = trees.predict(self.rows).reshape(strokes.shape)
        return np.where(strokes != 0, strokes.clip(0), labels)

    def solve(self, strokes):
        return self.labels(self.fit(strokes), strokes)

    @staticmethod
    def regions(labels, spacing=10):
        """scikit-image's distance watershed, with the peaks at least `spacing` pixels apart."""
        depth = ndimage.distance_transform_edt(labels)
        peaks = peak_local_max(
            depth, spacing, labels=ndimage.label(labels)[0], exclude_border=False
        )
        markers = np.zeros(labels.shape, np.int32)
        markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
        return watershed(-depth, markers, mask=labels > 0)
