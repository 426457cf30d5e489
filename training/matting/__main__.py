"""Fit the matting networks. Needs torch.

    python -m training.matting DATA OUT

OUT receives `weights.npz`, which ships as `core/cutout/weights.npz`. `generated.npz` has seen no
photo of `mattes`, and `fold0.npz` and `fold1.npz` have each seen only the other half of them. Each
stage's result is kept, and a second run starts from the files that it finds.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..threads import use_one_thread
from .fitting import fit, new_models, weights_of
from .sources import FOLDS, Sources, load_sources


class Stage(NamedTuple):
    network: str
    start: str | None  # the stage whose weights it starts from
    steps: int
    rate: float
    folds: tuple[int, ...] = ()  # of the real mattes, that it sees


STAGES = {
    "coarse": Stage("coarse", None, 26_000, 0.003),
    "generated": Stage("fine", "coarse", 2500, 0.004),
    "fold0": Stage("coarse", "generated", 3000, 0.0012, (1,)),
    "fold1": Stage("coarse", "generated", 3000, 0.0012, (0,)),
    "weights": Stage("coarse", "generated", 4500, 0.0012, (0, 1)),
}


def fit_all(sources: Sources, out: Path, stages: dict[str, Stage] = STAGES) -> None:
    """Write every stage's weights into `out`."""
    out.mkdir(parents=True, exist_ok=True)
    for seed, (name, stage) in enumerate(stages.items()):
        if (out / f"{name}.pt").exists():
            continue
        models = new_models(seed)
        if stage.start:
            models.load_state_dict(torch.load(out / f"{stage.start}.pt"))
        mattes = [matte for n, matte in enumerate(sources.mattes) if n % FOLDS in stage.folds]
        fit(models, stage.network, sources._replace(mattes=mattes), stage.steps, stage.rate, seed)
        np.savez_compressed(out / f"{name}.npz", **weights_of(models))
        torch.save(models.state_dict(), out / f"{name}.pt")
        print(f"{name}: done", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    use_one_thread()
    fit_all(load_sources(args.data), args.out)


if __name__ == "__main__":
    main()
