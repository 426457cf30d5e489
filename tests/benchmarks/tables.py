"""The paper's experiment on six tables: ARI and NMI against the number of labelled rows.

uv run python -m tests.benchmarks.tables DATA [--plot docs/images/tables.png]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.preprocessing import scale
from sklearn.semi_supervised import LabelSpreading

from scribblecut.core import cluster
from scribblecut.core.tables.graph import row_graph
from scribblecut.core.tables.spreading import spread

FILES = {
    "Breast cancer": "breast-cancer-wisconsin.data",
    "Haberman": "haberman.csv",
    "Ionosphere": "ionosphere.csv",
    "Jain": "jain.arff",
    "Sonar": "sonar.csv",
    "Transfusion": "transfusion.data",
}
LABELLED = (1, 2, 5, 10, 20, 40)  # rows of each class
HEADLINE = LABELLED.index(20)
DRAWS = 20
MEASURES = {"ARI": adjusted_rand_score, "NMI": normalized_mutual_info_score}
# Okabe and Ito's colours. The three linked methods nearly coincide, so their marks differ.
LINES = {
    "NCut": {"color": "#999999"},
    "ML+NCut": {"color": "#009E73", "marker": "s", "markersize": 8, "fillstyle": "none"},
    "CL+NCut": {"color": "#56B4E9", "marker": "x", "markersize": 7},
    "SNCut": {"color": "#0072B2", "marker": "."},
    "LabelSpreading, RBF": {"color": "#D55E00", "linestyle": "--"},
    "LabelSpreading, kNN": {"color": "#E69F00", "linestyle": ":"},
}


def load(path):
    """Without headers, rows with a missing value, and the breast cancer table's ids."""
    lines = [line for line in path.read_text().splitlines() if line[:1].isdigit()]
    cells = np.array([line.split(",") for line in lines if "?" not in line])
    first = int(path.name == FILES["Breast cancer"])
    return cells[:, first:-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]


def methods(features, classes):
    graph, standard = row_graph(features), scale(features)
    unsupervised = cluster(features, n_clusters=classes)
    return (
        lambda labels: unsupervised,
        lambda labels: spread(graph, labels, cannot_link=False),
        lambda labels: spread(graph, labels, must_link=False),
        lambda labels: cluster(features, labels=labels),
        lambda labels: LabelSpreading().fit(standard, labels).transduction_,
        lambda labels: LabelSpreading(kernel="knn").fit(standard, labels).transduction_,
    )


def measure(features, truth, counts):
    """(counts, methods, measures): means over the draws, on the rows that were not labelled."""
    classes = truth.max() + 1
    solvers = methods(features, classes)
    results = np.zeros((len(counts), len(solvers), len(MEASURES)))
    for index, draw in np.ndindex(len(counts), DRAWS):
        rng, labels = np.random.default_rng([counts[index], draw]), np.full(len(truth), -1)
        for label in range(classes):
            labels[rng.choice(np.flatnonzero(truth == label), counts[index], replace=False)] = label
        hidden = labels < 0
        for solver, total in zip(solvers, results[index], strict=True):
            found = solver(labels)[hidden]
            total += [function(truth[hidden], found) for function in MEASURES.values()]
    return results / DRAWS


def print_ari(title, results):
    print(f"\n| {title} | {' | '.join(LINES)} |\n{'|---' * (len(LINES) + 1)}|")
    for name, values in {**results, "Mean": np.mean(list(results.values()), axis=0)}.items():
        print(f"| {name} | {' | '.join(f'{ari:.3f}' for ari in values[:, 0])} |")


def plot(results, path):
    figure = Figure((12, 9.5), layout="constrained")
    for index, (half, name) in enumerate(zip(figure.subfigures(2), MEASURES, strict=True)):
        panels = half.subplots(2, 3, sharex=True)
        for panel, (table, values) in zip(panels.flat, results.items(), strict=True):
            for curve, (method, style) in zip(values[..., index].T, LINES.items(), strict=True):
                panel.semilogx(LABELLED, curve, label=method, linewidth=1.3, **style)
            panel.set(title=table, ylabel=name, xticks=LABELLED, xticklabels=LABELLED)
            panel.minorticks_off()
        half.supxlabel("Labelled rows of each class", fontsize="medium")
    figure.legend(handles=list(panel.lines), loc="outside upper center", ncols=len(LINES))
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds tables/")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", module="sklearn")  # rows that its kernel does not reach
    results = {
        name: measure(*load(options.data / "tables" / file), LABELLED)
        for name, file in FILES.items()
    }
    print_ari("ARI, 20 labels a class", {name: r[HEADLINE] for name, r in results.items()})
    others = {
        name: measure(*getattr(datasets, f"load_{name}")(return_X_y=True), (5,))[0]
        for name in ("iris", "wine", "breast_cancer", "digits")
    }
    print_ari("ARI, 5 labels a class", others)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
