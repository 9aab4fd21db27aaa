"""Arithmetic on similarities: transforms that shift, turn and scale a picture, as the matrices that OpenCV uses."""

import numpy as np
from jaxtyping import Complex, Float

Similarity = Float[np.ndarray, "2 3"]
"""It takes the point (x, y) to `similarity @ (x, y, 1)`."""


def identity() -> Similarity:
    return np.eye(2, 3)


def similarities(linear: Complex[np.ndarray, " F"], offset: Complex[np.ndarray, " F"]) -> Float[np.ndarray, "F 2 3"]:
    """With points as complex numbers, each takes z to `linear * z + offset`."""
    return np.transpose([[linear.real, -linear.imag, offset.real], [linear.imag, linear.real, offset.imag]], (2, 0, 1))


def composed(first: Similarity, then: Similarity) -> Similarity:
    both = then[:, :2] @ first
    both[:, 2] += then[:, 2]
    return both


def inverted(similarity: Similarity) -> Similarity:
    linear = np.linalg.inv(similarity[:, :2])
    return np.column_stack([linear, -linear @ similarity[:, 2]])


def enlarged(similarity: Float[np.ndarray, "*S 2 3"], factor: float) -> Float[np.ndarray, "*S 2 3"]:
    """The result is the same motion in a picture that is `factor` times as large."""
    return similarity * [1, 1, factor]


def moved_points(points: Float[np.ndarray, "N 2"], by: Float[np.ndarray, "*#N 2 3"]) -> Float[np.ndarray, "N 2"]:
    return by[..., 0] * points[:, :1] + by[..., 1] * points[:, 1:] + by[..., 2]


def moved_boxes(boxes: Float[np.ndarray, "N 4"], by: Float[np.ndarray, "*#N 2 3"]) -> Float[np.ndarray, "N 4"]:
    """Each box's centre is moved and its size is scaled, so it stays upright."""
    centres = moved_points((boxes[:, :2] + boxes[:, 2:]) / 2, by)
    scale = np.hypot(by[..., 0, 0], by[..., 1, 0])
    halves = scale[..., None] * (boxes[:, 2:] - boxes[:, :2]) / 2
    return np.concatenate([centres - halves, centres + halves], axis=1)
