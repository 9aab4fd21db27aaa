import jax
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from gadjax.ops.roi_align import roi_align, roi_average

average = jax.jit(roi_average)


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


@pytest.mark.parametrize(("x1", "x2", "expected"), [(0, 2, 20), (2.5, 5.5, 26.667), (0, 0, 15)])
def test_averages_worked_by_hand_along_either_axis(x1, x2, expected):
    features = np.tile(np.float32([10, 20, 30, 40])[None, :, None], (4, 1, 1))
    box = np.float32([[x1 / 4, 0.25, x2 / 4, 0.75]])
    assert average(features, box).item() == pytest.approx(expected, abs=1e-3)
    assert average(features.swapaxes(0, 1), box[:, [1, 0, 3, 2]]).item() == pytest.approx(expected, abs=1e-3)


def test_averages_of_boxes_of_any_size_agree_with_taking_every_sample():
    rng, size = np.random.default_rng(0), np.array([9, 7])
    reach = np.geomspace(0.02, 5, 60)[:, None, None]
    features, boxes = rng.normal(size=(7, 9)), np.sort(0.5 + reach * rng.uniform(-1, 1, (60, 2, 2)), axis=1)
    expected = []
    for start, end in boxes * size:
        extents = np.maximum(end - start, 1)
        shares = [(np.arange(count) + 0.5) / count for count in np.ceil(extents)]
        x, y = np.meshgrid(
            *(first + share * extent for first, share, extent in zip(start, shares, extents, strict=True))
        )
        counted = (x >= -1) & (x <= size[0]) & (y >= -1) & (y <= size[1])
        expected.append(np.mean(counted * map_coordinates(features, [y, x], order=1, mode="nearest")))
    np.testing.assert_allclose(average(features[..., None], boxes.reshape(-1, 4))[:, 0], expected, atol=1e-5)
