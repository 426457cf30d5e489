"""Whether "everywhere" measures right: area against exposure, nuclei, minor phases, thin lines.

    python -m tests.benchmarks.areas DATA

Areas are given as a share of the truth's. The rival is the random forest of `series`.
"""

import argparse
from pathlib import Path

import numpy as np

from .series import Ours, accuracy
from .series_cases import Forest, fewer, series
from .series_scenes import EXPOSURES, spots, vessels

METHODS = {"forest": Forest, "ours": Ours}
SPOTS = {
    "radius 8 to 15, blur 1.5": {},
    "radius 3 to 5, blur 1": {"radii": (3, 5), "blur": 1},
    "blur 3": {"blur": 3},
    "faint": {"brightness": (30, 60)},
    "a 16-fold range of brightness": {"brightness": (60, 1000)},
}
LINES = {"lines": {}, "faint lines": {"contrast": 0.1}, "strokes that spill": {"brush": 3}}
SEEDS = 10, 11, 12  # of scenes that nothing was tuned on


def applied(make, classifier, case):
    return make(case.pixels).labels(classifier, 0 * case.strokes)


def drawn(make, case):
    method = make(case.pixels)
    return method.labels(method.fit(case.strokes), case.strokes)


def listed(values):
    return ", ".join(f"{value:.3f}" for value in values)


def exposure(make):
    """Strokes at each exposure, then those of one applied to another field and to an empty one."""
    print(f"| Spots | drawn at {EXPOSURES} | applied from 1 | pixels found in empty fields |")
    for name, options in SPOTS.items():
        own, others = ([spots(gain, seed, **options) for gain in EXPOSURES] for seed in SEEDS[:2])
        taught = own[EXPOSURES.index(1)]
        classifier = make(taught.pixels).fit(taught.strokes)
        empty = [spots(gain, SEEDS[2], brightness=(0, 0)) for gain in EXPOSURES]
        cells = (
            listed(drawn(make, case).sum() / case.truth.sum() for case in own),
            listed(applied(make, classifier, case).sum() / case.truth.sum() for case in others),
            sum(applied(make, classifier, case).sum() for case in empty),
        )
        print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)


def real_exposure(make, case):
    classifier = make(case.pixels).fit(case.strokes)
    scaled = (case._replace(pixels=np.uint16(case.pixels * float(gain))) for gain in EXPOSURES)
    areas = (applied(make, classifier, each).sum() / case.truth.sum() for each in scaled)
    print(f"real nuclei times {EXPOSURES}, applied from 1: {listed(areas)}")


def sizes(regions):
    areas = np.bincount(regions.ravel())[1:]
    return areas[areas > 0]


def three_ways(make, cases):
    """Yield the name of each way to label a set, and its pairs of labels and case."""
    classifier = make(cases[0].pixels).fit(cases[0].strokes)
    yield "20 strokes", [(drawn(make, case), case) for case in cases]
    yield "5 strokes", [(drawn(make, fewer(case)), case) for case in cases]
    yield "applied", [(applied(make, classifier, case), case) for case in cases[1:]]


def nuclei(make, name, cases):
    for way, results in three_ways(make, cases):
        found = [sizes(make.regions(labels)) for labels, _ in results]
        true = [sizes(case.instances) for _, case in results]
        pooled = (f(np.concatenate(found)) / f(np.concatenate(true)) for f in (np.median, np.mean))
        each = (np.median(ours) / np.median(its) for ours, its in zip(found, true, strict=True))
        print(f"{name}, {way}: median and mean {listed(pooled)}; by image {listed(each)}")


def minor_phase(make, name, cases):
    for way, results in three_ways(make, cases):
        shares = [np.sum(labels == 2) / np.sum(case.truth == 2) for labels, case in results]
        print(f"{name}, {way}: minor phase {np.mean(shares):.3f}; by image {listed(shares)}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    sets = series(parser.parse_args().data)
    for method, make in METHODS.items():
        print(f"\n{method}")
        exposure(make)
        real_exposure(make, sets["nuclei-fluo"][0])
        for name in ("nuclei-fluo", "nuclei-histology"):
            nuclei(make, name, sets[name])
        for name in ("superalloy", "coating"):
            minor_phase(make, name, sets[name])
    lines = {name: [vessels(seed, **options) for seed in SEEDS] for name, options in LINES.items()}
    accuracy(lines, assist=False)


if __name__ == "__main__":
    main()
