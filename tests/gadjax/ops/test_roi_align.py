import jax
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from gadjax.ops.roi_align import roi_align


@pytest.mark.parametrize(
    ("columns", "x1", "x2", "expected"),
    [(range(7), 2, 4, [1.8333, 2.5, 3.1667]), ([10, 20, 30, 40], 0, 2, [0, 11, 15, 19, 23])],
)
def test_samples_worked_by_hand_along_either_axis(columns, x1, x2, expected):
    features = np.tile(np.float32(columns)[None, :, None], (4, 1, 1))
    box = np.float32([[x1 / len(columns), 0.25, x2 / len(columns), 0.75]])
    np.testing.assert_allclose(roi_align(features, box, len(expected))[0, 0, 1], expected, atol=1e-4)
    turned = roi_align(features.swapaxes(0, 1), box[:, [1, 0, 3, 2]], len(expected))
    np.testing.assert_allclose(turned[0, 0, :, 1], expected, atol=1e-4)


def test_no_gradient_reaches_the_boxes():
    features = np.arange(25, dtype=np.float32).reshape(5, 5, 1)
    assert not jax.grad(lambda box: roi_align(features, box, 2).sum())(np.float32([[0.2, 0.2, 0.7, 0.7]])).any()


@pytest.mark.parametrize("seed", range(5))
def test_random_boxes_agree_with_scipys_interpolation(seed):
    rng = np.random.default_rng(seed)
    features, box = rng.normal(size=(7, 9, 1)), np.sort(rng.uniform(-0.2, 1.2, (2, 2)), axis=0)
    x, y = ((box[0] + (np.arange(5)[:, None] + 0.5) / 5 * (box[1] - box[0])) * [9, 7] - 0.5).T
    expected = map_coordinates(features[..., 0], np.meshgrid(y, x, indexing="ij"), order=1, mode="constant")
    np.testing.assert_allclose(roi_align(np.float32(features), box.reshape(1, 4), 5)[0, 0], expected, atol=1e-5)
