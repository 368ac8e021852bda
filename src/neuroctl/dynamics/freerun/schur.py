"""J'J for weights that all runs share and an initial state for each run, in room linear in runs.

No two runs' states meet in a residual, so a row needs only the `shared` columns and those of its
own run. The matrix has one row for each variable; with one run it is simply square.
"""

import numpy as np
from scipy.linalg import block_diag

from neuroctl.runtime.arrays import Floats
from neuroctl.training.cholesky import inverse_diagonal, solve_damped

_WORTH_ELIMINATING = 60  # Fewer states than this are solved for sooner in the square matrix.


def _blocks(gram: Floats, shared: int) -> tuple[Floats, Floats]:
    """For each run, its states' products with the shared variables and with each other."""
    each = gram.shape[1] - shared
    own = gram[shared:].reshape((len(gram) - shared) // max(each, 1), each, gram.shape[1])
    return own[:, :, :shared], own[:, :, shared:]


def square(gram: Floats, shared: int) -> Floats:
    if len(gram) == gram.shape[1]:
        return gram
    border = gram[shared:, :shared]
    corner = block_diag(*_blocks(gram, shared)[1])
    return np.block([[gram[:shared, :shared], border.T], [border, corner]])


def eliminated(gram: Floats, shared: int, diagonal: Floats) -> tuple[Floats, Floats, Floats]:
    """With `diagonal` added to the states' blocks D: A - B' D^-1 B, then D^-1 B and each D^-1."""
    border, own = _blocks(gram, shared)
    own = own + diagonal[shared:].reshape(*own.shape[:2], 1) * np.eye(own.shape[1])
    inverses: Floats = np.linalg.inv(own * (1 + 1e-13 * np.eye(own.shape[1]))).astype(float)
    follow = (inverses @ border).reshape(len(gram) - shared, shared)
    return gram[:shared, :shared] - gram[shared:, :shared].T @ follow, follow, inverses


def solve(gram: Floats, shared: int, diagonal: Floats, right: Floats) -> Floats | None:
    """As `solve_damped`."""
    if len(gram) - shared < _WORTH_ELIMINATING:
        return solve_damped(square(gram, shared), diagonal, right)
    reduced, follow, inverses = eliminated(gram, shared, diagonal)
    rest = right[:shared] - right[shared:] @ follow
    move = solve_damped(reduced, diagonal[:shared], rest) if shared else rest
    if move is None:
        return None
    states = inverses @ right[shared:].reshape(*inverses.shape[:2], 1)
    return np.append(move, states.ravel() - follow @ move)


def variances(gram: Floats, shared: int, diagonal: Floats) -> Floats | None:
    """As `inverse_diagonal`, for the shared variables."""
    return inverse_diagonal(eliminated(gram, shared, diagonal)[0], diagonal[:shared])
