"""The tables of "Towards Grouping in Large Scenes with Occlusion-aware Spatio-temporal Transformers"."""

from collections.abc import Sequence

from gadjax.evaluation import published
from gadjax.reproducing.design import ColumnGroup, MethodRow, TableDesign
from gadjax.reproducing.tables import crowd_baselines
from gadjax.reproducing.tables.cafe import AFTER_THE_PAPERS, clustering_row
from gadjax.reproducing.tables.recipes import (
    BUNDLED,
    GROUP_TRANSFORMER_ON_JRDB,
    GROUP_TRANSFORMER_ON_PANDA,
    JRDB_ACT,
    PAR,
)

_SCORES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_ON_PANDA = MethodRow("group_transformer", "GroupTransformer", GROUP_TRANSFORMER_ON_PANDA)

TABLE_2 = TableDesign(
    "The methods on PANDA",
    rows=(*crowd_baselines.ROWS_ON_PANDA, _ON_PANDA),
    scores=_SCORES,
    quoted=published.GROUP_TRANSFORMER_TABLE_2,
    notes=(crowd_baselines.NOTE_ON_THE_OTHERS, crowd_baselines.NOTE_ON_S3R2),
)

TABLE_3 = TableDesign(
    "The methods on JRDB-Group",
    rows=(
        *crowd_baselines.ROWS_ON_JRDB,
        clustering_row("joint", JRDB_ACT),
        clustering_row("jrdb_base", JRDB_ACT),
        clustering_row("arg", JRDB_ACT),
        MethodRow("par", "PAR", PAR),
        MethodRow("group_transformer", "GroupTransformer", GROUP_TRANSFORMER_ON_JRDB),
        MethodRow("bundled", "The bundled recipe", BUNDLED, scored_with={"data.whole_recording": True}),
    ),
    groups=(
        ColumnGroup(
            "recordings",
            "Whole recordings",
            # JRDB has a key frame a second, and the activity models train on two of them.
            scored_with={"data.format": "jrdb", "data.across_windows": True, "data.clip_seconds": 2},
        ),
        ColumnGroup("key_frames", "Key frames", scored_with={"data.format": "jrdb_act"}),
    ),
    scores=_SCORES,
    quoted=published.GROUP_TRANSFORMER_TABLE_3,
    notes=(
        "Joint, JRDB-base (the paper's JRDB-Group), ARG and PAR judge two key frames at a time. Over a whole "
        "recording, each person joins the group in which they spend most time. The other methods judge the whole "
        "recording, and each key frame gets its part of those groups.",
        AFTER_THE_PAPERS,
        crowd_baselines.NOTE_ON_THE_OTHERS,
        crowd_baselines.NOTE_ON_S3R2,
        crowd_baselines.NOTE_ON_JRDB,
    ),
)

TABLE_4 = TableDesign(
    "The parts of GroupTransformer",
    rows=(
        MethodRow(
            "no_occlusion_encoder",
            "without the occlusion encoder",
            changes={"model.occlusion_encoder": False},
            needs_pixels=True,
        ),
        MethodRow("no_transformer", "without the transformer", changes={"model.spatial_transformer": False}),
        MethodRow("no_appearance", "without appearance", changes={"model.backbone": "none"}),
        MethodRow("full", "GroupTransformer", needs_pixels=True),
    ),
    groups=(
        ColumnGroup("panda", "PANDA", recipe=GROUP_TRANSFORMER_ON_PANDA),
        ColumnGroup("jrdb", "JRDB-Group", recipe=GROUP_TRANSFORMER_ON_JRDB),
    ),
    scores=_SCORES,
    quoted=published.GROUP_TRANSFORMER_TABLE_4,
)


def _robustness(title: str, key: str, heading: str, levels: Sequence[float]) -> TableDesign:
    """One model is trained on the true boxes, and scored at each level of a detector's errors."""
    return TableDesign(
        title,
        rows=(_ON_PANDA,),
        groups=tuple(ColumnGroup(f"{level:g}", heading.format(level), scored_with={key: level}) for level in levels),
        scores=_SCORES,
        notes=("The paper's text gives neither its levels nor its figures, so these levels are gadjax's own.",),
    )


NOISE = _robustness("Noise on PANDA's boxes", "data.box_noise", "Noise {:g}", (0, 0.05, 0.1, 0.2))
DROPPED = _robustness("Dropped detections on PANDA", "data.dropped_share", "{:.0%} dropped", (0, 0.1, 0.2, 0.4))
