"""The spectral relaxation of SNCut, (D̄ − Ŵ)y = λD̄y, and the way from y back to labels.

`sides` is 1 on the nodes stroked with one label, −1 on those stroked with any other, and else 0.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import ArpackNoConvergence

from ..arrays import Doubles, Integers
from ..graph.seeds import FREE
from ..graph.signed import SignedGraph
from .eigen import RIDGE, inverse, leading_eigenvectors

_RESTARTS = 100  # about 2,500 products, after which factorising is the better bet
_SETTLED = 0.999  # agreement that the next eigenvector, being orthogonal, cannot improve on
_NOISE = 1e-5  # differences below this share of a vector's largest entry are rounding errors


def relax(graph: SignedGraph, count: int, *, thin: bool = False) -> Doubles:
    """Return the (nodes, count) generalised eigenvectors y of smallest λ.

    Pass `thin` for a graph like an image's or a chain: its eigenvalues lie close together and it
    factorises cheaply, so shift-invert is faster. That is also used if Lanczos converges slowly.
    """
    root = np.sqrt(graph.degree)
    if not thin:
        with suppress(ArpackNoConvergence):
            # Adding the identity moves the spectrum to 0..2, since ARPACK's tolerance is relative.
            vectors = leading_eigenvectors(
                lambda z: z + graph @ (z / root) / root, len(root), count, _RESTARTS
            )
            return vectors / root[:, None]
    laplacian = diags_array(graph.degree * (1 + RIDGE)) - graph.sparse
    solve = inverse(laplacian, graph.membership, -graph.mixing)
    return leading_eigenvectors(lambda z: root * solve(root * z), len(root), count) / root[:, None]


def separating_vector(
    graph: SignedGraph, sides: Integers, *, signed: bool, thin: bool = False
) -> Doubles:
    """Return whichever of the first two eigenvectors separates the `sides` better.

    If the graph is `signed`, that is usually the first, and the second need not be computed.
    """
    if signed and abs(_agreement(first := relax(graph, 1, thin=thin), sides)[0]) > _SETTLED:
        return most_agreeing(first, sides)
    return most_agreeing(relax(graph, 2, thin=thin), sides)


def most_agreeing(vectors: Doubles, sides: Integers) -> Doubles:
    """Return the column that best tells the sides apart, scaled so that their means differ by 1."""
    vector = vectors[:, np.abs(_agreement(vectors, sides)).argmax()]
    difference = vector[sides > 0].mean() - vector[sides < 0].mean()
    return vector / (difference or 1)


def midway(vector: Doubles, sides: Integers) -> float:
    """Return the value halfway between the means of the two sides."""
    return float(vector[sides > 0].mean() + vector[sides < 0].mean()) / 2


def side_membership(sides: Integers) -> Doubles:
    """Return the (nodes, 2) membership matrix P of the two sides."""
    return np.column_stack([sides > 0, sides < 0]).astype(float)


def each_against_the_rest(seeds: Integers, margin: Callable[[Integers], Doubles]) -> Integers:
    """Return a label for each node, by cutting each label against all the others in turn.

    `margin(sides)` is positive where side 1 wins. Signs cannot separate three labels that all repel
    each other, so solving them together would favour eigenvectors that ignore the strokes.
    """
    count, marked = int(seeds.max()) + 1, seeds != FREE

    def margin_of(label: int) -> Doubles:
        return margin(np.where(seeds == label, 1, -1) * marked)

    if count == 2:
        labels = margin_of(1) > 0
    else:
        labels = np.argmax([margin_of(label) for label in range(count)], axis=0)
    return np.where(marked, seeds, labels)


def _agreement(vectors: Doubles, sides: Integers) -> Doubles:
    """Return the correlation of each column with `sides`, over the nodes that have a side."""
    marked = sides != 0
    values, wanted = vectors[marked], sides[marked] - sides[marked].mean()
    values = values - values.mean(axis=0)
    spread = np.linalg.norm(values, axis=0) + _NOISE * np.abs(vectors).max(axis=0)
    return wanted @ values / (np.linalg.norm(wanted) * spread)
