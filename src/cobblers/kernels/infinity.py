"""Look for an infinity in one pass, where NumPy needs two, or a mask of the cells."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.jit import kernel
from cobblers.kernels.jit.signatures import Array


@kernel
def has_infinity(cells: Annotated[NDArray[Any], Array(np.float32), Array(np.float64)]) -> bool:
    count = 0
    for at in range(len(cells)):
        count += np.isinf(cells[at])
    return count > 0
