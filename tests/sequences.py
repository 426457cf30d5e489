"""Generated clips and stacks, each as its pages and their true labels."""

import numpy as np
from scipy import ndimage
from skimage import data

from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.track.propagation import propagate


def objects(labels):
    """The masks by id of a label picture."""
    return {int(n): Runs.from_dense(labels == n) for n in np.unique(labels) if n}


def filled(pages, first, last=None, *, slices=False, alpha=False, **options):
    """Every page's final labels, and whether it is doubtful."""
    keys = [None if key is None else objects(key) for key in (first, last)]
    masks, doubtful = np.zeros((len(pages), *pages[0].shape[:2]), int), np.zeros(len(pages), bool)
    masks[0], masks[-1] = (0 if key is None else key for key in (first, last))

    def read(position):
        return Picture.of(pages[position], alpha=alpha)

    for page in propagate(read, len(pages), *keys, slices=slices, **options):
        masks[page.position], doubtful[page.position] = 0, page.doubtful
        for label, mask in page.masks.items():
            masks[page.position, mask.dense(bool)] = label
    return masks, doubtful


def jaccard(masks, truth):
    return ((masks == truth) & (truth > 0)).sum() / ((masks > 0) | (truth > 0)).sum()


def disc(shape, row, column, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(rows - row, columns - column) < radius


def noisy(pages, noise=3):
    noise = np.random.default_rng(0).normal(0, noise, np.shape(pages))
    return np.clip(pages + noise, 0, 255).astype(np.uint8)


def passing(count=17, wall=0):
    """A textured disc, labelled 3, that crosses a panning photo, perhaps behind a `wall`."""
    pages, truth = [], []
    for page in range(count):
        scene = data.rocket()[100:220, 2 * page : 2 * page + 280].copy()
        row, column = 60 + 12 * np.sin(page / 3), 44 + 12 * page
        inside = disc(scene.shape, row, column, 24)
        fur = np.roll(data.chelsea()[60:180, 100:380], (round(row), column), (0, 1))
        scene[inside] = fur[inside]
        hidden = np.s_[:, 140 - wall // 2 : 140 + wall // 2]
        scene[hidden], inside[hidden] = (60, 140, 70), False
        pages.append(scene)
        truth.append(3 * inside)
    return noisy(pages), np.array(truth)


def filmed(truth, colour, seed):
    """Frames that show one `colour` wherever `truth` is not 0, on a still and mottled ground."""
    noise = np.random.default_rng(seed).normal(0, 1, (*truth.shape[1:], 3))
    ground = 150 * ndimage.gaussian_filter(noise, (4, 4, 0)) + (170, 175, 160)
    frames = np.where(truth[..., None] > 0, colour, ground)
    return noisy(ndimage.gaussian_filter(frames, (0, 0.7, 0.7, 0)))


def returning(seed=2):
    """A red ball that leaves the picture for four frames, and comes back the same way."""
    columns = 220, 245, 270, 300, 330, 330, 300, 270, 245, 220, 200
    truth = np.array([disc((200, 280), 100, column, 18) for column in columns], int)
    return filmed(truth, (200, 40, 40), seed), truth


def long_thing_behind_a_post():
    """A long textured slab whose front comes out beyond a post while its back is still in view."""
    pages, truth = [], []
    for page in range(16):
        scene, inside = data.rocket()[100:220, :330].copy(), np.zeros((120, 330), bool)
        place = np.s_[40:80, 10 + 8 * page : 160 + 8 * page]
        scene[place], inside[place] = data.chelsea()[90:130, 150:300], True
        scene[:, 170:220], inside[:, 170:220] = (60, 140, 70), False
        pages.append(scene)
        truth.append(inside)
    return noisy(pages), np.array(truth, int)


def twins():
    """Two equal discs side by side. The labelled one is gone from the fourth page on."""
    own, twin = (disc((90, 120), 45, column, 14) for column in (45, 75))
    truth = np.array([own * (page < 3) for page in range(7)], int)
    return noisy(40 + 150 * (truth + twin)), truth


def balls():
    """Sections from the middle of a labelled ball, into a brighter one that touches it."""
    depths, rows, columns = np.ogrid[:24, -24:24, -24:24]
    own, other = (np.sqrt((depths - at) ** 2 + rows**2 + columns**2) for at in (0, 19))
    truth = (own < 12) & (own < other)
    return noisy(30 + 110 * truth + 150 * ((other < 12) & ~truth)), truth.astype(int)


def cells(count=6):
    """Forty-eight like cells, each with its own label and its own walk."""
    random, shape = np.random.default_rng(1), (170, 220)
    centres = 20 + 26 * np.indices((6, 8)).reshape(2, -1).T
    walks = centres + random.uniform(-1.5, 1.5, (count, *centres.shape)).cumsum(axis=0)
    truth = np.zeros((count, *shape), int)
    for labels, places in zip(truth, walks, strict=True):
        for label, place in enumerate(places, start=300):
            labels[disc(shape, *place, 9)] = label
    return noisy(30 + 150 * (truth > 0), 8), truth
