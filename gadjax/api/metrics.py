"""The metrics, on pairs of a true and a predicted `Grouping`. They need no JAX."""

from gadjax.evaluation.metrics.cafe import official_file_scores, ranked_scores
from gadjax.evaluation.metrics.half import half_scores, official_half_scores
from gadjax.evaluation.metrics.jrdb import grouping_scores
from gadjax.evaluation.metrics.multi_label import multi_label_scores
from gadjax.evaluation.metrics.social_cad import prograd_scores, social_cad_scores

__all__ = [
    "grouping_scores",
    "half_scores",
    "multi_label_scores",
    "official_file_scores",
    "official_half_scores",
    "prograd_scores",
    "ranked_scores",
    "social_cad_scores",
]
