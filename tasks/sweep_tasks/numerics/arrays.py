"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Nodes = NDArray[np.uint32]  # Nodes are numbered from 0.
