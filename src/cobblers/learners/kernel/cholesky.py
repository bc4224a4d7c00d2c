"""LAPACK's routines for positive definite matrices, in place and without the GIL.

NumPy lacks most of them, and the wrappers in `scipy.linalg.lapack` hold the GIL. Matrices are in
C order, and only their lower triangle is read or written.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cython_lapack


def factorise(matrix: NDArray[Any]) -> bool:
    """Replace it by L, where LL' is the matrix. False if it is not positive definite."""
    return _call("potrf", matrix, b"U")


def invert_factor(factor: NDArray[Any]) -> None:
    _call("trtri", factor, b"U", b"N")


def invert_from_factor(factor: NDArray[Any]) -> None:
    """Replace L by the inverse of LL'."""
    _call("potri", factor, b"U")


def _call(name: str, matrix: NDArray[Any], *options: bytes) -> bool:
    assert matrix.flags.c_contiguous
    assert matrix.shape == (len(matrix), len(matrix))
    prefix = {np.float32: "s", np.float64: "d"}[matrix.dtype.type]
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    arguments = (*options, size, matrix.ctypes.data, size, ctypes.byref(status))
    _routine(prefix + name, len(arguments))(*arguments)
    return status.value == 0


@cache
def _routine(name: str, n_arguments: int) -> Any:
    capsule, pointer = cython_lapack.__pyx_capi__[name], ctypes.c_void_p
    name_of = ctypes.PYFUNCTYPE(pointer, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    address_of = ctypes.PYFUNCTYPE(pointer, ctypes.py_object, pointer)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    return ctypes.CFUNCTYPE(None, *[pointer] * n_arguments)(address_of(capsule, name_of(capsule)))
