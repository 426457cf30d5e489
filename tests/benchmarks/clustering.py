"""The time of `cluster` on generated tables, through the API and the command line.

uv run python -m tests.benchmarks.clustering
"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from scribblecut.core import cluster
from scribblecut.core.io.spreadsheet import csv_bytes

from .timing import command, timed

SIZES = ((500, 10, 2), (20_000, 10, 2), (20_000, 10, 10), (20_000, 100, 2), (100_000, 10, 2))
LABELLED, PAIRS = 20, 500


def by_command(features, labels):
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "table.csv"), Path(folder, "out.csv")
        header = [*(f"x{n}" for n in range(features.shape[1])), "class"]
        known = [label if label >= 0 else None for label in labels]
        rows = ([*row, label] for row, label in zip(features.round(5).tolist(), known, strict=True))
        table.write_bytes(csv_bytes([header, *rows]))
        seconds, _ = timed(command, "cluster", table, "--label-column=class", "-o", out)
        return seconds, np.loadtxt(out, delimiter=",", skiprows=1, usecols=-1)


def main():
    print("| Rows | Features | Classes | Labels | Pairs | Command line |\n" + "|---" * 6 + "|")
    for rows, columns, classes in SIZES:
        features, truth = make_blobs(rows, columns, centers=classes, cluster_std=4, random_state=0)
        labels = np.where(np.arange(rows) < LABELLED * classes, truth, -1)
        pairs = np.random.default_rng(0).integers(rows, size=(PAIRS, 2))
        same = np.equal(*truth[pairs.T])
        runs = (
            timed(cluster, features, labels=labels),
            timed(
                cluster,
                features,
                must_link=pairs[same],
                cannot_link=pairs[~same],
                n_clusters=classes,
            ),
            by_command(features, labels),
        )
        cells = (f"{s:.2f} s, ARI {adjusted_rand_score(truth, found):.2f}" for s, found in runs)
        print(f"| {rows:,} | {columns} | {classes} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
