"""Chew and Cahill's semi-supervised normalized cut, with soft must-links and cannot-links."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from ..arrays import Doubles, Integers
from .eigen import RIDGE, inverse, leading_eigenvectors
from .spectral import side_membership


def ssncut_vector(
    affinity: csr_array, sides: Integers, must_link: float, cannot_link: float
) -> Doubles:
    """Return the y that minimises yᵀAy / yᵀBy, for A = D − W + g₁UᵀU + g₂VᵀV and B = D − ddᵀ/vol.

    Nodes of one side (1 or −1) are must-linked, and cannot-linked to those of the other. Each g is
    its weight times sum(W), over the number of pairs of its kind. B = CCᵀ, so y = A⁻¹Cz for the
    leading eigenvector z of CᵀA⁻¹C. That y meets (VᵀV1)ᵀy = 0, because B1 = 0 and A1 = g₂VᵀV1.
    """
    degree = affinity.sum(axis=1)
    marked = np.flatnonzero(sides)
    smoothing = (diags_array(1 / degree) @ affinity)[marked]
    membership = side_membership(sides[marked])
    sizes = membership.sum(axis=0)
    g1 = must_link * degree.sum() / max(sizes @ (sizes - 1) / 2, 1)
    g2 = cannot_link * degree.sum() / sizes.prod()
    # Before smoothing, g₁UᵀU + g₂VᵀV is a diagonal of each node's pairs plus a part of rank 2.
    pairs = diags_array(membership @ (g1 * sizes + g2 * sizes[::-1]))
    sparse = diags_array(degree * (1 + RIDGE)) - affinity + smoothing.T @ pairs @ smoothing
    solve = inverse(sparse, smoothing.T @ membership, np.array([[-g1, g2], [g2, -g1]]))
    root = np.sqrt(degree)

    def centred(z: Doubles) -> Doubles:
        return z - root * (root @ z / degree.sum())

    def solution(z: Doubles) -> Doubles:
        return solve(root * centred(z))

    leading = leading_eigenvectors(lambda z: centred(root * solution(z)), len(degree), 1)
    return solution(leading[:, 0])


def two_means_threshold(values: Doubles) -> float:
    """Return the value at which 2-means splits `values`, by trying every split."""
    ordered = np.sort(values)
    below = np.arange(1, len(values))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (below * below[::-1])
    split = between.argmax()
    return float(ordered[split : split + 2].mean())
