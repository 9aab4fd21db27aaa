"""The rows of S3R2, the GNN with a GRU, Dis.Mat+ and G2L, which both papers' tables use."""

import dataclasses

from gadjax.reproducing.design import Changes, MethodRow, Recipe

NOTE_ON_S3R2 = "S3R2, also called SHGD, reads no skeletons here, as the data set has none."
NOTE_ON_THE_OTHERS = "Dis.Mat+, the GNN with a GRU and G2L follow their papers' descriptions, and no program."
NOTE_ON_JRDB = (
    "The settings of Dis.Mat+, the GNN, S3R2 and G2L on JRDB are gadjax's own, and their thresholds are tuned on the "
    "training sequences."
)

# JRDB's validation split is the one that is reported, so it must not choose the checkpoint.
_JRDB = {
    "data.format": "jrdb",
    "data.test": (),
    "model.x_scale": 8.0,
    "train.select_by": "last",
    "clustering.threshold": None,
}
_AS_GROUP_TRANSFORMER = {
    "edges.training_distance": 0.5,
    "edges.distance": 0.75,
    "edges.overlap": 0.001,
    "train.epochs": 20,
}
_S3R2 = Recipe("s3r2", small={"pretraining.epochs": 1})
_G2L = Recipe("g2l", small={"model.width": 4, "model.passes": 2})


def _on_jrdb(recipe: Recipe, settings: Changes, short_schedule: Changes) -> Recipe:
    """--positions shortens the schedule, as it does the activity models'. The table's notes say so."""
    short = dataclasses.replace(recipe, settings={**_JRDB, **settings, **short_schedule})
    return dataclasses.replace(recipe, settings={**_JRDB, **settings}, from_positions=short)


S3R2_ON_JRDB = _on_jrdb(_S3R2, {}, {"pretraining.epochs": 1, "train.epochs": 2})
_G2L_ON_JRDB = _on_jrdb(_G2L, _AS_GROUP_TRANSFORMER, {"train.epochs": 5})


def _rows(g2l: Recipe, dis_mat: Recipe, gnn_gru: Recipe, s3r2: Recipe) -> tuple[MethodRow, ...]:
    return (
        MethodRow("g2l/global", "G2L, global stage only", g2l, {"model.backbone": "none"}),
        MethodRow("g2l/full", "G2L", g2l, needs_pixels=True),
        MethodRow("dis_mat", "Dis.Mat+", dis_mat),
        MethodRow("gnn_gru", "GNN with a GRU", gnn_gru),
        MethodRow("s3r2", "S3R2", s3r2),
    )


ROWS_ON_PANDA = _rows(_G2L, Recipe("dis_mat"), Recipe("gnn_gru"), _S3R2)
ROWS_ON_JRDB = _rows(
    _G2L_ON_JRDB, Recipe("dis_mat", _JRDB), _on_jrdb(Recipe("gnn_gru"), {}, {"train.epochs": 2}), S3R2_ON_JRDB
)
