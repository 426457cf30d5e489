"""A sparse symmetric eigensolver, and the inverse for its shift-invert mode."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from ..arrays import Doubles

Product = Callable[[Doubles], Doubles]

RIDGE = 1e-8  # added to the degrees, as a share of them, to make a Laplacian invertible

# Heavy links put nearly all of an eigenvector's norm on a few nodes, and the rest must stay exact.
_TOLERANCE = 1e-10
_BASIS = 30  # Lanczos vectors kept between restarts. A smaller problem is solved densely.


def leading_eigenvectors(
    product: Product, size: int, count: int, restarts: int | None = None
) -> Doubles:
    """Return the (size, count) eigenvectors of largest eigenvalue, largest first.

    `product` multiplies a vector by the symmetric matrix. Raises `ArpackNoConvergence` if
    `restarts` are too few.
    """
    basis = max(_BASIS, 3 * count)
    if size <= basis:
        vectors = np.linalg.eigh(np.column_stack([product(unit) for unit in np.eye(size)]))[1]
    else:
        matrix = LinearOperator((size, size), product, dtype=float)
        _, vectors = eigsh(
            matrix, count, which="LA", ncv=basis, maxiter=restarts, tol=_TOLERANCE, rng=0
        )
    return vectors[:, ::-1][:, :count]


def inverse(sparse: csr_array, factor: Doubles, mixing: Doubles) -> Product:
    """Return a function that applies (S + F·M·Fᵀ)⁻¹, by Woodbury's identity.

    S is the positive definite `sparse`, F the narrow `factor`, and M is `mixing`.
    """
    lu = splu(sparse.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    solved = lu.solve(factor)
    correction = np.linalg.solve(np.eye(len(mixing)) + mixing @ factor.T @ solved, mixing)
    return lambda right: lu.solve(right) - solved @ (correction @ (solved.T @ right))
