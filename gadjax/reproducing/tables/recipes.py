"""The methods on each data set. Tables that name the same recipe share its runs."""

from data_pipelines.datasets.jrdb_par import ACTIONS
from gadjax.reproducing.design import Recipe

CAFE = Recipe("cafe")
_SMALL_VIT = {f"model.backbone_{size}": value for size, value in {"width": 16, "layers": 1, "heads": 2}.items()}
PROGRAD = Recipe("prograd", small={"model.backbone": "dinov2_small", **_SMALL_VIT})

# Social-CAD's validation sequences are part of its published training split.
_SOCIAL_CAD = {
    "data.format": "social_cad",
    "data.train_on_validation": True,
    "model.min_group_size": 1,
    "model.tokens": 16,
}
SOCIAL_CAD_POSITIONS = Recipe("positions", _SOCIAL_CAD | {"model.proposals": ""})
SOCIAL_CAD = Recipe(
    "social_cad", {"model.backbone": "resnet18", "data.split": "paper"}, from_positions=SOCIAL_CAD_POSITIONS
)

JRDB_ACT_POSITIONS = Recipe("positions", {"model.proposals": ""})
JRDB_ACT = Recipe("jrdb_act", from_positions=JRDB_ACT_POSITIONS)

PAR = Recipe("par", from_positions=Recipe("par_positions"), small={"model.heads": 2})
_MULTI_LABEL = {"data.format": "jrdb_par", "model.multi_label": True, "model.actions": ACTIONS}
JRDB_PAR = Recipe("jrdb_act", _MULTI_LABEL, from_positions=Recipe("positions", _MULTI_LABEL | {"model.proposals": ""}))

GROUP_TRANSFORMER_ON_PANDA = Recipe("panda")
GROUP_TRANSFORMER_ON_JRDB = Recipe("jrdb_group", {"model.backbone": "resnet50"})

BUNDLED = Recipe(
    "bundled",
    small={
        "data.sets": ("jrdb", "social_cad"),
        "data.generated_rooms": 0,
        "data.generated_gatherings": 0,
        "data.example_edges": 64,
    },
)
