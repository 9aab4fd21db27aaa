"""Social-CAD's membership and social accuracy, in percent."""

from collections.abc import Sequence

import numpy as np

from data_pipelines.readers.social_cad import ACTIVITIES
from gadjax.metrics.cafe import Pair


def social_cad_scores(pairs: Sequence[Pair]) -> dict[str, float | None]:
    """Pooled over people, with the NA class kept. A predicted outlier is a group of one whose class is NA."""
    from scipy.optimize import linear_sum_assignment

    people = in_right_group = with_right_activity = 0
    for truth, prediction in pairs:
        true, predicted = (side.without_outliers(ACTIVITIES[0]).groups for side in (truth, prediction))
        shape = len(true), len(predicted)
        shared = np.reshape([len(set(a.members) & set(b.members)) for a in true for b in predicted], shape)
        agreed = shared * np.reshape([a.activity == b.activity for a in true for b in predicted], shape)
        # Among equally good mappings, activities decide, so that the order of the groups doesn't.
        mapping = linear_sum_assignment(shared * (len(truth.people) + 1) + agreed, maximize=True)
        people += len(truth.people)
        in_right_group += int(shared[mapping].sum())
        with_right_activity += int(agreed[mapping].sum())
    return {
        "membership_accuracy": 100 * in_right_group / people if people else None,
        "social_accuracy": 100 * with_right_activity / people if people else None,
    }
