import itertools

import jax
import numpy as np
import pytest

from gadjax.ops.matching import hungarian_match


@pytest.mark.parametrize("real_columns", range(6))
def test_the_total_is_the_least_possible(real_columns):
    rng = np.random.default_rng(real_columns)
    costs, real = rng.normal(size=(3, 5)).astype(np.float32), rng.permutation(5) < real_columns
    match = np.asarray(jax.jit(hungarian_match)(costs[None], real[None]))[0]
    pairs = min(3, real_columns)
    least = min(
        costs[list(rows), list(columns)].sum()
        for rows in itertools.combinations(range(3), pairs)
        for columns in itertools.permutations(np.flatnonzero(real), pairs)
    )
    assert match.sum() == match.any(0).sum() == match.any(1).sum() == pairs
    assert not match[:, ~real].any()
    assert costs[match].sum() == pytest.approx(least, abs=1e-5)


def test_costs_that_are_not_finite_raise_nothing():
    assert hungarian_match(np.float32([[[np.nan, np.inf], [-np.inf, 0]]]), np.ones((1, 2), bool)).sum() == 2
