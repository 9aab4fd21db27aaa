"""The tables of Kim, Song, Cho and Kwak, "Towards More Practical Group Activity Detection", ECCV 2024."""

from gadjax.evaluation import published
from gadjax.reproducing.design import ColumnGroup, MethodRow, Recipe, TableDesign
from gadjax.reproducing.tables.crowd_baselines import NOTE_ON_S3R2, S3R2_ON_JRDB
from gadjax.reproducing.tables.recipes import BUNDLED, CAFE, JRDB_ACT, PAR, PROGRAD, SOCIAL_CAD

OURS = "Grouping Transformer"
CLUSTERING_METHODS = {"arg": "ARG", "joint": "Joint", "jrdb_base": "JRDB-base"}
AFTER_THE_PAPERS = "ARG, Joint, JRDB-base and HGC follow their papers' descriptions, and not their authors' programs."
_ON_PROGRAD = "ProGraD has its own backbone and schedule, and trains on the validation split too."
_CLUSTERS = {"4": "4", "5": "5", "6": "6", "true": "true count"}
_SPLITS = tuple(ColumnGroup(split, f"Split by {split}", {"data.split": split}) for split in ("view", "place"))
_SCORES = {"group_map_1.0": "Group mAP 1.0", "group_map_0.5": "Group mAP 0.5", "outlier_miou": "Outlier mIoU"}
_ABLATION_SCORES = {key: _SCORES[key] for key in ("group_map_1.0", "outlier_miou")}


def clustering_row(method: str, recipe: Recipe, is_optional: bool = False) -> MethodRow:
    return MethodRow(method, CLUSTERING_METHODS[method], recipe, {"model.method": method}, is_optional=is_optional)


def _rows_with_proposals(recipe: Recipe) -> tuple[MethodRow, ...]:
    shipped, retrained = f"{OURS} with the bundled model's proposals", f"{OURS} with each seed's own proposals"
    return (
        MethodRow("proposals", shipped, recipe, {"model.proposals": "bundled"}, is_optional=True),
        MethodRow("retrained_proposals", retrained, recipe, proposals=BUNDLED, is_optional=True),
    )


TABLE_2 = TableDesign(
    "The methods on Café",
    rows=(
        *(
            MethodRow(f"{method}/{count}", title, CAFE, {"model.method": method}, {"clustering.clusters": count}, label)
            for method, title in CLUSTERING_METHODS.items()
            for count, label in _CLUSTERS.items()
        ),
        *(
            MethodRow(
                f"hgc/{tokens}",
                "HGC",
                CAFE,
                {"model.method": "hgc", "model.tokens": tokens},
                label=str(tokens),
                needs_pixels=True,
            )
            for tokens in (12, 24, 50, 100)
        ),
        *(
            MethodRow(f"grouping_transformer/{tokens}", OURS, CAFE, {"model.tokens": tokens}, label=str(tokens))
            for tokens in (4, 8, 12, 16)
        ),
        MethodRow("prograd", "ProGraD", PROGRAD, label="7", needs_pixels=True, is_optional=True, note=_ON_PROGRAD),
    ),
    groups=_SPLITS,
    scores=_SCORES,
    label_title="Tokens or clusters",
    quoted=published.CAFE_TABLE_2,
    notes=("The true count is that of a clip's groups and outliers.", AFTER_THE_PAPERS),
)

TABLE_3 = TableDesign(
    "The methods on Social-CAD",
    rows=(
        clustering_row("arg", SOCIAL_CAD),
        clustering_row("joint", SOCIAL_CAD),
        clustering_row("jrdb_base", SOCIAL_CAD, is_optional=True),
        MethodRow("grouping_transformer", OURS, SOCIAL_CAD),
        *_rows_with_proposals(SOCIAL_CAD),
    ),
    shown_settings={"model.backbone": "Backbone", "model.frames": "Frames"},
    quoted=published.CAFE_TABLE_3,
    notes=(AFTER_THE_PAPERS,),
)

TABLE_4 = TableDesign(
    "The methods on JRDB-Act",
    rows=(
        MethodRow("shgd", "SHGD", S3R2_ON_JRDB, scored_with={"data.format": "jrdb_act"}),
        clustering_row("arg", JRDB_ACT, is_optional=True),
        clustering_row("joint", JRDB_ACT),
        MethodRow("par", "PAR", PAR, scored_with={"data.format": "jrdb_act"}),
        clustering_row("jrdb_base", JRDB_ACT),
        MethodRow("grouping_transformer", OURS, JRDB_ACT),
        *_rows_with_proposals(JRDB_ACT),
    ),
    scores={f"grouping_ap_{size}": f"G{size}{'+' * (size == 5)} AP" for size in range(1, 6)}
    | {"grouping_map": "mAP", "f1": "Half F1"},
    quoted=published.CAFE_TABLE_4,
    notes=(AFTER_THE_PAPERS, NOTE_ON_S3R2),
)

TABLE_5 = TableDesign(
    "The attention layers, on Café",
    rows=(
        MethodRow("full", OURS, CAFE),
        MethodRow("no_self_attention", "without self-attention", CAFE, {"model.self_attention": False}),
        MethodRow(
            "no_cross_attention", "without cross-attention", CAFE, {"model.cross_attention": False}, needs_pixels=True
        ),
        MethodRow("no_grouping_attention", "without grouping attention", CAFE, {"model.grouping_attention": False}),
    ),
    scores=_ABLATION_SCORES,
    quoted=published.CAFE_TABLE_5,
)

TABLE_6 = TableDesign(
    "The distance mask, on Café",
    rows=(
        *(
            MethodRow(str(limit), f"threshold {limit}", CAFE, {"model.distance_limit": limit})
            for limit in (0.1, 0.2, 0.3)
        ),
        MethodRow("none", "no threshold", CAFE, {"model.distance_limit": 2}),
    ),
    scores=_ABLATION_SCORES,
    quoted=published.CAFE_TABLE_6,
)

TABLE_7 = TableDesign(
    "The group consistency loss, on Café",
    rows=(
        MethodRow("without", "without the consistency loss", CAFE, {"loss.consistency": 0}),
        MethodRow("with", "with the consistency loss", CAFE),
    ),
    scores=_ABLATION_SCORES,
    quoted=published.CAFE_TABLE_7,
)

TABLE_S3 = TableDesign(
    "The methods on Café, from a tracker's tracklets",
    rows=(
        *(clustering_row(method, CAFE) for method in CLUSTERING_METHODS),
        MethodRow("hgc", "HGC", CAFE, {"model.method": "hgc"}, needs_pixels=True),
        MethodRow("grouping_transformer", OURS, CAFE),
    ),
    groups=_SPLITS,
    scores=_SCORES,
    quoted=published.CAFE_TABLE_S3,
    notes=("The paper doesn't give this table's numbers of clusters and tokens. The defaults are 4 and 12.",),
    needs_detections=True,
)
