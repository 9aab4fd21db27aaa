"""These tables are in neither paper. docs/results.md has their scores."""

from gadjax.reproducing.design import ColumnGroup, MethodRow, Recipe, TableDesign
from gadjax.reproducing.tables.cafe import CLUSTERING_METHODS, OURS, clustering_row
from gadjax.reproducing.tables.recipes import BUNDLED, JRDB_ACT_POSITIONS, JRDB_PAR, PAR, SOCIAL_CAD_POSITIONS

_FOLDS = tuple(ColumnGroup(f"fold{fold}", f"Fold {fold}", {"data.fold": fold}) for fold in range(4))


def _demo(cafe: str, recipe: Recipe) -> TableDesign:
    rows = (
        MethodRow("grouping_transformer", OURS, recipe),
        MethodRow("4_tokens", "with 4 tokens", recipe, {"model.tokens": 4}),
        MethodRow("no_self_attention", "without self-attention", recipe, {"model.self_attention": False}),
        MethodRow(
            "no_cross_attention", "without cross-attention", recipe, {"model.cross_attention": False}, needs_pixels=True
        ),
        MethodRow("no_grouping_attention", "without grouping attention", recipe, {"model.grouping_attention": False}),
        MethodRow("no_distance_mask", "without the distance mask", recipe, {"model.distance_limit": 2}),
        MethodRow("no_consistency_loss", "without the consistency loss", recipe, {"loss.consistency": 0}),
        *(clustering_row(method, recipe) for method in CLUSTERING_METHODS),
        MethodRow("hgc", "HGC", recipe, {"model.method": "hgc"}, needs_pixels=True),
    )
    return TableDesign(f"The methods and the ablations, on {cafe}", rows)


DEMO = _demo("the generated café", Recipe("demo"))
HARD_DEMO = _demo("the hard generated café", Recipe("demo_hard", small={"data.hard_cafe": False}))

MULTI_LABEL = TableDesign(
    "Group activities and actions, on JRDB-PAR",
    rows=(
        MethodRow("par", "PAR", PAR),
        MethodRow("proposals", f"{OURS} with proposals", JRDB_PAR, {"model.proposals": "bundled"}),
    ),
    scores={
        "f1": "Half F1",
        "activity_precision": "Activity precision",
        "activity_recall": "Activity recall",
        "activity_f1": "Activity F1",
        "official_activity_recall": "Official recall",
        "official_activity_f1": "Official F1",
        "action_f1": "Action F1",
    },
)


def _folds(data: str, recipe: Recipe, scores: dict[str, str]) -> TableDesign:
    """The shipped weights have seen every fold, so each fold trains a model of its own for the proposals."""
    row = MethodRow("proposals", f"{OURS} with proposals", recipe, proposals=BUNDLED)
    return TableDesign(f"Proposals, on four folds of {data}'s training split", (row,), _FOLDS, scores)


SOCIAL_CAD_FOLDS = _folds("Social-CAD", SOCIAL_CAD_POSITIONS, {"membership_accuracy": "Membership", "f1": "Half F1"})
JRDB_ACT_FOLDS = _folds("JRDB-Act", JRDB_ACT_POSITIONS, {"grouping_map": "mAP", "f1": "Half F1"})
