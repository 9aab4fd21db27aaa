"""These functions measure how much boxes overlap. Boxes are corners x1, y1, x2, y2, as [..., 4], and broadcast."""

from collections.abc import Callable
from types import EllipsisType
from typing import Protocol, Self


class _Arithmetic(Protocol):
    """NumPy's and JAX's arrays both fit this, and the package may not import JAX to say so."""

    def __getitem__(self, key: tuple[EllipsisType, slice], /) -> Self: ...
    def __add__(self, other: Self, /) -> Self: ...
    def __sub__(self, other: Self, /) -> Self: ...
    def __truediv__(self, other: Self | float, /) -> Self: ...

    @property
    def clip(self) -> Callable[..., Self]: ...
    @property
    def prod(self) -> Callable[..., Self]: ...


_LEAST_AREA = 1e-12


def _top_left[Array: _Arithmetic](boxes: Array) -> Array:
    return boxes[..., :2]


def _bottom_right[Array: _Arithmetic](boxes: Array) -> Array:
    return boxes[..., 2:]


def centres_of[Array: _Arithmetic](boxes: Array) -> Array:
    return (_top_left(boxes) + _bottom_right(boxes)) / 2


def area[Array: _Arithmetic](boxes: Array) -> Array:
    return (_bottom_right(boxes) - _top_left(boxes)).prod(-1)


def shared_sides[Array: _Arithmetic](some: Array, others: Array) -> Array:
    """The result is the width and the height of the intersection, as [..., 2]."""
    top_left = _top_left(some).clip(min=_top_left(others))
    bottom_right = _bottom_right(some).clip(max=_bottom_right(others))
    return (bottom_right - top_left).clip(min=0)


def iou[Array: _Arithmetic](some: Array, others: Array) -> Array:
    shared = shared_sides(some, others).prod(-1)
    return shared / (area(some) + area(others) - shared).clip(min=_LEAST_AREA)


def generalised_iou[Array: _Arithmetic](some: Array, others: Array) -> Array:
    """The value runs from -1, for boxes far apart, to 1."""
    top_left = _top_left(some).clip(max=_top_left(others))
    bottom_right = _bottom_right(some).clip(min=_bottom_right(others))
    hull = (bottom_right - top_left).prod(-1)
    union = area(some) + area(others) - shared_sides(some, others).prod(-1)
    return iou(some, others) - (hull - union) / hull.clip(min=_LEAST_AREA)
