"""The signed graph Ŵ: affinities, plus must-links, less cannot-links."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Doubles


@dataclass(frozen=True)
class SignedGraph:
    """Ŵ = `sparse` + P·M·Pᵀ with P = `membership` and M = `mixing`, never stored in full.

    `degree` is d̄: at least each row's sum of |Ŵ|, which is all that the bound needs.
    """

    sparse: csr_array
    membership: Doubles
    mixing: Doubles
    degree: Doubles

    @classmethod
    def from_sparse(cls, weights: csr_array) -> "SignedGraph":
        """Build a graph that is given edge by edge, with weights of either sign."""
        nothing = np.zeros((weights.shape[0], 0))
        return cls(weights, nothing, np.zeros((0, 0)), abs(weights).sum(axis=1))

    def __matmul__(self, vectors: Doubles) -> Doubles:
        links = self.membership @ (self.mixing @ (self.membership.T @ vectors))
        if vectors.ndim == 2 and vectors.shape[1] == 2:  # SciPy is slow on so few columns
            return links + np.column_stack([self.sparse @ column for column in vectors.T])
        return links + self.sparse @ vectors


def link(
    affinity: csr_array, membership: Doubles, must_link: float, cannot_link: float
) -> SignedGraph:
    """Add the links to the affinities W, which gives Ŵ = W + P((β + β_ant)I − β_ant·11ᵀ)Pᵀ.

    `membership` is P, (nodes, labels) and not negative. Its rows are one-hot under strokes and 0
    elsewhere for the paper's links, and soft for predicted ones.
    """
    mixing = (must_link + cannot_link) * np.eye(membership.shape[1]) - cannot_link
    added_degree = membership @ (np.abs(mixing) @ membership.sum(axis=0))
    degree = affinity @ np.ones(len(membership))
    return SignedGraph(affinity, membership, mixing, degree + added_degree)


def predicted_membership(affinity: csr_array, probability: Doubles) -> Doubles:
    """Return the soft membership matrix P for (nodes, labels) probabilities.

    It is scaled so that at β = 1 a node's must-links weigh as much as its affinities. Each label is
    normalised by its own volume, or a small object's links would vanish.
    """
    mass = probability * (affinity @ np.ones(len(probability)))[:, None]
    return mass / np.sqrt(mass.sum(axis=0))
