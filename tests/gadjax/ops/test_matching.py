import itertools

import jax
import numpy as np
import pytest

from gadjax.ops.matching import hungarian_match

BOTH = pytest.mark.parametrize("matcher", ["scipy", "device"])
MATCH = jax.jit(hungarian_match, static_argnums=2)


@BOTH
@pytest.mark.parametrize("rows", [3, 5, 6], ids=["wide", "square", "tall"])
@pytest.mark.parametrize("real_columns", range(6))
def test_the_total_is_the_least_possible(matcher, rows, real_columns):
    rng = np.random.default_rng(real_columns)
    costs, real = rng.normal(size=(rows, 5)).astype(np.float32), rng.permutation(5) < real_columns
    match = np.asarray(MATCH(costs[None], real[None], matcher))[0]
    pairs = min(rows, real_columns)
    least = min(
        costs[list(chosen), list(columns)].sum()
        for chosen in itertools.combinations(range(rows), pairs)
        for columns in itertools.permutations(np.flatnonzero(real), pairs)
    )
    assert match.sum() == match.any(0).sum() == match.any(1).sum() == pairs
    assert not match[:, ~real].any()
    assert costs[match].sum() == pytest.approx(least, abs=1e-5)


@BOTH
def test_costs_that_are_not_finite_raise_nothing(matcher):
    assert hungarian_match(np.float32([[[np.nan, np.inf], [-np.inf, 0]]]), np.ones((1, 2), bool), matcher).sum() == 2
