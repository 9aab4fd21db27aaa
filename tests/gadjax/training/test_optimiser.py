import numpy as np
import pytest

from gadjax.config import load_config
from gadjax.training.optimiser import build_optimiser, learning_rate, scheduled_steps


def test_the_papers_schedule_changes_once_an_epoch():
    train = load_config("cafe", {"train.steps": "7"}).train
    assert scheduled_steps(train, epoch_size=160) == 300
    rates = learning_rate(train, epoch_size=160)(np.arange(300)).reshape(30, 10)
    expected = np.interp(np.arange(30), [0, 4, 29], [1e-5, 1e-4, 1e-5])
    np.testing.assert_allclose(rates, np.tile(expected[:, None], 10), rtol=1e-5)


def test_the_crowd_papers_rate_is_divided_by_five_three_times():
    rate = learning_rate(load_config("panda").train, epoch_size=90)
    np.testing.assert_allclose(rate(np.array([0, 449, 450, 900, 1799])), [0.1, 0.1, 0.02, 0.004, 0.0008], rtol=1e-5)


def test_weight_decay_goes_through_adam():
    # With L2, Adam scales the decay's tiny gradient up to a whole step. AdamW would move by 1e-9.
    optimiser, weights = build_optimiser(load_config("cafe").train, epoch_size=160), np.ones(1, np.float32)
    updates, _ = optimiser.update(np.zeros(1, np.float32), optimiser.init(weights), weights)
    assert updates[0] == pytest.approx(-1e-5, rel=1e-3)
