"""From Python functions to machine code. Only this package knows Numba.

Importing a kernel only records it. Numba is imported when one has to be compiled, which a wheel
has done already.
"""

from cobblers.kernels.jit import sources  # noqa: F401 (it must see the files that are imported)
from cobblers.kernels.jit.dispatch import kernel
from cobblers.kernels.jit.registry import shared_step, step, u, vectorised_step

__all__ = ["kernel", "shared_step", "step", "u", "vectorised_step"]
