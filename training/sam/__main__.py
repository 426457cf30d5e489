"""Fit the adapter of SAM 2.1 tiny: once on all photos, and once without each fold.

    uv run --group training python -m training.sam DATA OUT --cache CACHE

OUT receives all.npz, which ships as core/predictors/sam/adapter.npz, and fold0.npz and fold1.npz.
CACHE receives 5 GB of encodings.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from scribblecut.core.image.picture import Picture
from scribblecut.core.masks.runs import Runs
from scribblecut.core.predictors.hub import model_folder
from scribblecut.core.predictors.models import DEFAULT_MODEL
from scribblecut.core.predictors.sam.checkpoint import Checkpoint
from scribblecut.core.predictors.sam.photo import as_photo

from ..photos import Photo, load_photos
from ..threads import use_one_thread
from . import episodes
from .cached import FOLDS, CachedSam, read_features
from .fitting import Sample, fit

QUERIES_PER_PHOTO = 22


def sample(sam: CachedSam, photo: Photo, seed: int) -> Sample:
    """Encode a photo into the cache, and find the further segments that SAM sees in it."""
    path = sam.stored(as_photo(Picture.of(photo.pixels), episodes.whole(photo.truth)))
    rng = np.random.default_rng(seed)
    found = episodes.segments(sam.decoder, read_features(path), photo.truth, rng)
    segments = [Runs.from_dense(mask.view(np.uint8)) for mask in found]
    return Sample(photo.truth, photo.strokes, segments, partial(read_features, path))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = ["all", *(f"fold{fold}" for fold in range(FOLDS))]
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    use_one_thread()
    sam, checkpoint = CachedSam(args.cache), Checkpoint(model_folder(DEFAULT_MODEL))
    samples = [sample(sam, photo, seed) for seed, photo in enumerate(load_photos(args.data))]
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        chosen = [each for index, each in enumerate(samples) if name != f"fold{index % FOLDS}"]
        adapter = fit(checkpoint, chosen, QUERIES_PER_PHOTO * len(chosen))
        np.savez_compressed(args.out / name, **adapter)


if __name__ == "__main__":
    main()
