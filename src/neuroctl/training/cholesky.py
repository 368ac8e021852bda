"""The damped linear systems of the Gauss-Newton rules.

LAPACK is called through ctypes because SciPy's own wrappers hold the GIL, which would make
parallel fits queue for their factorisations.
"""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import blas

from neuroctl.runtime.arrays import Floats

_LACPY, _POTRF, _TRTRI, _TRMM = (
    ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(
        get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    )
    for library, name, arguments in (
        ("lapack", "dlacpy", 7),
        ("lapack", "dpotrf", 5),
        ("lapack", "dtrtri", 6),
        ("blas", "dtrmm", 11),
    )
)
_PLUS, _MINUS = (ctypes.byref(ctypes.c_double(sign)) for sign in (1, -1))


def _int(value: int) -> object:
    return ctypes.byref(ctypes.c_int(value))


def _invert(corner: int, size: int, stride: int) -> None:
    """Invert the lower triangle at the address `corner`, by halves: twice as fast as LAPACK."""
    lead, half = _int(stride), size // 16 * 8
    if size <= 40:
        _TRTRI(b"L", b"N", _int(size), corner, lead, _int(0))
        return
    below, last = corner + 8 * half, corner + 8 * half * (stride + 1)
    _invert(corner, half, stride)
    _invert(last, size - half, stride)
    for side, sign, triangle in (b"R", _PLUS, corner), (b"L", _MINUS, last):
        _TRMM(
            side, b"L", b"N", b"N", _int(size - half), _int(half), sign, triangle, lead, below, lead
        )


def _factor(gram: Floats, diagonal: Floats | float, invert: bool = False) -> Floats | None:
    """R with R'R = gram + diag(diagonal), or its inverse. Its upper triangle is LAPACK's lower."""
    gram, factor = np.ascontiguousarray(gram, np.float64), np.zeros(gram.shape)
    size, corner, failed = _int(len(gram)), factor.ctypes.data, ctypes.c_int()
    _LACPY(b"L", size, size, gram.ctypes.data, size, corner, size)
    factor.ravel()[:: len(gram) + 1] += diagonal
    _POTRF(b"L", size, corner, size, ctypes.byref(failed))
    if invert and not failed.value:
        _invert(corner, len(gram), len(gram))
    return None if failed.value else factor


def inverse_root(gram: Floats, diagonal: Floats | float) -> Floats | None:
    """Triangular S with S S' the inverse of gram + diag(diagonal); None as for `solve_damped`."""
    return _factor(gram, diagonal, invert=True)


def solve_damped(gram: Floats, diagonal: Floats, right: Floats) -> Floats | None:
    """Solve (gram + diag(diagonal)) x = right; None if the matrix is not positive definite."""
    factor = _factor(gram, diagonal)
    if factor is None:
        return None
    return np.asarray(blas.dtrsv(factor.T, blas.dtrsv(factor.T, right, lower=1), lower=1, trans=1))


def inverse_diagonal(gram: Floats, diagonal: Floats) -> Floats | None:
    """The diagonal of the inverse of gram + diag(diagonal); None as for `solve_damped`."""
    inverse = _factor(gram, diagonal, invert=True)
    return None if inverse is None else np.einsum("ij,ij->i", inverse, inverse)
