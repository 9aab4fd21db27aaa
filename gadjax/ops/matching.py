"""Hungarian matching by SciPy, callable inside jitted and pmapped code."""

import jax
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy.optimize import linear_sum_assignment


def _match_on_host(costs: Array, real: Array) -> Bool[np.ndarray, "B K G"]:
    # A callback must not raise. Costs that aren't finite come with a loss that isn't, and that stops the run.
    finite_costs = np.nan_to_num(np.asarray(costs), nan=0, posinf=0, neginf=0)
    matches = np.zeros(finite_costs.shape, bool)
    for cost, columns, match in zip(finite_costs, map(np.flatnonzero, np.asarray(real)), matches, strict=True):
        rows, chosen = linear_sum_assignment(cost[:, columns])
        match[rows, columns[chosen]] = True
    return matches


def hungarian_match(costs: Float[Array, "B K G"], real: Bool[Array, "B G"]) -> Bool[Array, "B K G"]:
    """The cheapest one-to-one pairs of rows and real columns. Either side may be the longer one."""
    result = jax.ShapeDtypeStruct(costs.shape, bool)
    return jax.pure_callback(_match_on_host, result, jax.lax.stop_gradient(costs), real)
