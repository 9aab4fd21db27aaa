"""Any model on your own scene folders, with your own activity names or none.

    python -m gadjax.train --config configs/custom.py --config.data.root=DIR --init bundled
    python -m gadjax.train --config configs/custom.py --config.data.root=DIR --config.model.kind=activity
    python -m gadjax.train --config configs/custom.py --config.data.root=DIR --config.model.kind=naming

With --init, the kind and the sizes are that model's. --config.data.test=NAME,NAME holds scenes out.
"""

from ml_collections import ConfigDict

from data_pipelines.errors import check_choice
from gadjax.config import default_config, shipped_config

_RECIPES = {"activity": "cafe", "relative": "crowd", "group_transformer": "panda"}
_RECIPES |= {kind: kind for kind in ("s3r2", "gnn_gru", "dis_mat", "g2l")}


def get_config(kind: str = "activity", fine_tuning: bool = False) -> ConfigDict:
    check_choice("model.kind", kind, [*_RECIPES, "naming"])
    if kind == "naming":
        return _naming_config()
    config = shipped_config(_RECIPES[kind])
    config.data.update(format="scenes", root="data/scenes", validation=(), test=())
    config.train.select_by = "f1"
    if kind == "activity":
        config.train.select_by = "group_map_0.5"  # the half metric's F1 is blind to activities
        # A few minutes of video make few clips, and the paper's batch would leave them few steps.
        config.train.batch_size = 4
    if kind == "relative" and fine_tuning:
        # Weight decay would wear away what the model knows of other scenes.
        config.train.update(learning_rate=1e-3, weight_decay=0.0)
    return config


def _naming_config() -> ConfigDict:
    config = default_config("naming")
    config.data.update(format="scenes", root="data/scenes", split="all")
    # An example is one crop. The grouping's scores never change, so none of them can choose a checkpoint.
    config.train.update(batch_size=64, micro_batch_size=64, learning_rate=0.1, weight_decay=1e-4, select_by="last")
    config.train.update(epochs=20, warmup_epochs=1, log_every=50)
    return config
