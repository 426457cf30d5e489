"""Fit the built-in predictor. Needs torch.

    python -m tests.benchmarks.fit DATA OUT

OUT receives `fold0.npz` to `fold2.npz`, each fitted without its fold's photos, and `weights.npz`,
fitted on all, which ships as `core/links/weights.npz`. It also keeps the border network and the
recorded sequences, and a second run starts from those.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
import torch

from .borders import border_examples
from .episodes import draw_photo, record
from .photos import FOLDS, NEVER_SCORED, load_photos
from .training import fit_borders, fit_nodes, new_node_network

BORDER_PHOTOS, BORDER_STEPS = 300, 2500
# Each round records sequences with a network trained on the round before, so that corrections
# fall where the predictor really errs. The first has no network, and is then left out.
ROUNDS = ((150, 0), (1000, 900), (1100, 4000))  # sequences, and training steps before them
STEPS = 14_000


def fit_border_network(photos, rng):
    reserved = [photo for photo in photos if photo.fold == NEVER_SCORED]
    examples = [border_examples(draw_photo(reserved, rng)) for _ in range(BORDER_PHOTOS)]
    return fit_borders(*map(np.concatenate, zip(*examples, strict=True)), BORDER_STEPS, rng)


def fit_node_network(episodes, steps, rng):
    return fit_nodes(new_node_network("node", episodes), episodes, steps, rng)


def record_rounds(photos, border, rng):
    rounds = []
    for sequences, steps in ROUNDS:
        weights = border | (fit_node_network(rounds[-1], steps, rng) if rounds else {})
        rounds.append(
            [e for _ in range(sequences) for e in record(draw_photo(photos, rng), weights, rng)]
        )
    return [episode for episodes in rounds[1:] for episode in episodes]


def kept(path, compute):
    if not path.exists():
        path.write_bytes(pickle.dumps(compute()))
    with path.open("rb") as file:
        return pickle.load(file)


def main():
    names = [*(f"fold{fold}" for fold in range(FOLDS)), "weights"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    photos, rng = load_photos(args.data), np.random.default_rng(0)
    border = kept(args.out / "border.pickle", lambda: fit_border_network(photos, rng))
    episodes = kept(args.out / "sequences.pickle", lambda: record_rounds(photos, border, rng))
    for name in args.only:
        seen = [episode for episode in episodes if f"fold{episode.fold}" != name]
        np.savez(args.out / name, **border, **fit_node_network(seen, STEPS, rng))


if __name__ == "__main__":
    main()
