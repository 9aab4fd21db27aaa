"""The tracks show where the camera's horizon is. The motion that most people in view share is taken to be its own."""

import numpy as np
from jaxtyping import Float

from gadjax.models.relative.motion import HEIGHT, Motion, X, Y

CAMERA_HEIGHT = 0.6
"""In body heights, this is usual for a robot's panorama."""
_HORIZON_RIDGE = 0.05
_TOLERANCES = (4, 0.8, 0.2, 0.06)  # body heights a second
_RIDGE = 0.3  # with few people in view, the camera is taken to stand still


def horizon_of(motion: Motion) -> float:
    """It is the y at which boxes would shrink to nothing. Where all are of one size, `CAMERA_HEIGHT` decides."""
    y, height = motion.body[:, Y], motion.body[:, HEIGHT]
    # The smaller boxes lie nearest to it, and no edge of the image cuts them off.
    small = height <= np.quantile(height, 0.75)
    (variance, covariance), _ = np.cov(height[small], y[small], bias=True)
    slope = (covariance + _HORIZON_RIDGE * CAMERA_HEIGHT) / (variance + _HORIZON_RIDGE)
    return float(np.median((y - slope * height)[small]))


def own_motion(motion: Motion) -> tuple[Float[np.ndarray, " R"], Float[np.ndarray, " R"]]:
    """The result is each row's long velocity in x and its growth, without the camera's part.

    Any camera may pan. One that films a panorama may also drive, which shows as a sine wave of x velocity around it.
    """
    velocity_x, _, growth = motion.velocity[:, 1].T
    if motion.on_ground:
        return velocity_x, growth
    pan = 1 / motion.body[:, HEIGHT]
    if not motion.period:
        return velocity_x - pan * _robust_fit(motion, pan[None], velocity_x)[0], growth
    azimuth = 2 * np.pi * motion.body[:, X] / motion.period
    causes = np.stack([pan, np.sin(azimuth), -np.cos(azimuth)])
    fitted = _robust_fit(motion, causes, velocity_x)
    _, drive_x, drive_y = fitted
    depth = pan * motion.period / (2 * np.pi)
    approach = drive_x * np.cos(azimuth) + drive_y * np.sin(azimuth)
    return velocity_x - (causes * fitted).sum(0), growth - approach / depth


def _robust_fit(
    motion: Motion, causes: Float[np.ndarray, "D R"], velocity: Float[np.ndarray, " R"]
) -> Float[np.ndarray, "D R"]:
    """Each time step gets coefficients by iteratively reweighted least squares, in which walkers soon count little."""
    count, fitted = len(causes), np.zeros_like(causes)
    for tolerance in _TOLERANCES:
        weighted = causes / (1 + np.square((velocity - (causes * fitted).sum(0)) / tolerance))
        products = np.array([[np.bincount(motion.time, one * other) for other in causes] for one in weighted])
        targets = np.array([np.bincount(motion.time, one * velocity) for one in weighted])
        solved = np.linalg.solve(products.T + _RIDGE * np.eye(count), targets.T[..., None])
        fitted = solved[..., 0].T[:, motion.time]
    return fitted
