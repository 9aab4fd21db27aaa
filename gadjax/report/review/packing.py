"""Long columns of numbers go into the page compressed, and come out exactly. `script/unpack.js` reads them."""

import base64
import zlib
from typing import TypedDict

import numpy as np
from jaxtyping import Float, Real

MOST_DECIMALS = 6
_LARGEST_EXACT = 2**51
"""JavaScript's numbers are exact up to 2⁵³, and a difference and its sign take a bit each."""
_SAMPLE_ROWS = 1000


class PackedColumn(TypedDict):
    length: int
    decimals: int
    bytes: str


def packed_bytes(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, level=1)).decode()


def packed_column(column: Real[np.ndarray, " R"], most_decimals: int = MOST_DECIMALS) -> PackedColumn:
    """Each value is stored as its step from the one before, which is small where the column changes slowly."""
    values = np.asarray(column, float).round(most_decimals)
    decimals = _decimals_needed(values, most_decimals)
    steps = np.diff(np.rint(values * 10**decimals).astype(np.int64), prepend=0)
    codes = (steps << 1) ^ (steps >> 63)  # 0, -1, 1, -2 become 0, 1, 2, 3
    width = (int(codes.max(initial=1)).bit_length() + 7) // 8
    # All the lowest bytes come first, then all the next ones. The higher ones are then long runs of zeros.
    planes = codes.astype("<u8").view(np.uint8).reshape(-1, 8)[:, :width].T
    return PackedColumn(length=len(values), decimals=decimals, bytes=packed_bytes(planes.tobytes()))


def _decimals_needed(values: Float[np.ndarray, " R"], most: int) -> int:
    largest = np.abs(values).max(initial=0)
    for decimals in range(most):
        is_enough = all((part.round(decimals) == part).all() for part in (values[:_SAMPLE_ROWS], values))
        if is_enough or largest * 10 ** (decimals + 1) > _LARGEST_EXACT:
            return decimals
    return most
