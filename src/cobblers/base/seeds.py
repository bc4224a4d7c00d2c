"""Seeds that depend on a member's place alone, and not on threads or warm starts."""

from hashlib import blake2b
from numbers import Integral
from typing import Any


def root_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    from sklearn.utils import check_random_state  # slow to import, and only fitting needs it

    return int(check_random_state(random_state).randint(2**31 - 1))


def derive_seed(seed: int, purpose: int | str) -> int:
    """An unrelated seed for each purpose, small enough for any `random_state`."""
    return int.from_bytes(blake2b(f"{seed}/{purpose}".encode(), digest_size=4).digest()) >> 1
