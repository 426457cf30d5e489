"""Fit the built-in predictor. Needs torch.

    python -m training DATA OUT

OUT receives `weights.npz`, which ships as `core/predictors/network/weights.npz`, and `fold0.npz`
to `fold2.npz`, each fitted without its fold of the photos with drawn strokes. It also keeps the
result of each earlier stage, and a second run starts from the files that it finds.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from scribblecut.core.predictors.network.layers import Weights, load_weights

from .photos import FOLDS, NEVER_SCORED, Photo, load_photos
from .stages import Stage, fit
from .threads import use_one_thread

# Without it, 7% of edits on `scribbled` break something. More of it slows the corrections down.
_CAUTION = 0.8
# These see no photo with drawn strokes, so all folds share them.
SHARED = {
    "border": Stage("border", seed=1, photos=700, steps=4, rate=0.012, generated=0.1),
    "strokes": Stage("strokes", seed=2, photos=3000, steps=6, rate=0.012, generated=0.12),
    "edit": Stage(
        "edit",
        seed=3,
        photos=650,
        steps=5,
        rate=0.008,
        generated=0.14,
        crowds=0.03,
        caution=_CAUTION,
        start="strokes",
    ),
}
TUNING = Stage(
    "strokes",
    seed=4,
    photos=300,
    steps=3,
    rate=0.0025,
    generated=0.08,
    crowds=0.14,
    start="strokes",
)
_DRAWN_REPEATS = 6  # of each photo with drawn strokes, in tuning


def fit_all(photos: Sequence[Photo], out: Path, share: float = 1) -> None:
    """Write every stage's weights into `out`. Each plays this `share` of its photos."""

    def run(name: str, stage: Stage, seen: Sequence[Photo], weights: Weights) -> Weights:
        def report(played: int, loss: float, _: Weights) -> None:
            if played % 100 == 0:
                print(f"{name}: {played} photos, loss {loss:.3f}", flush=True)

        if not (path := out / f"{name}.npz").exists():
            stage = stage._replace(photos=max(round(share * stage.photos), 1))
            np.savez_compressed(path, **fit(stage, seen, weights, report))
        return load_weights(path)

    out.mkdir(parents=True, exist_ok=True)
    undrawn = [photo for photo in photos if photo.fold == NEVER_SCORED]
    weights: Weights = {}
    for name, stage in SHARED.items():
        weights = run(name, stage, undrawn, weights)
    for fold, name in enumerate([*(f"fold{fold}" for fold in range(FOLDS)), "weights"]):
        drawn = [photo for photo in photos if photo.fold not in (NEVER_SCORED, fold)]
        run(
            name,
            TUNING._replace(seed=TUNING.seed + fold),
            undrawn + _DRAWN_REPEATS * drawn,
            weights,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    use_one_thread()
    fit_all(load_photos(args.data), args.out)


if __name__ == "__main__":
    main()
