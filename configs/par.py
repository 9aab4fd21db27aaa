"""PAR on JRDB-PAR's groups, activities and actions, with its authors' sizes and schedule and a frozen ResNet-18.

    python -m gadjax.train --config configs/par.py --config.data.root=DIR

Its accuracy with pixels has not been measured. configs/par_positions.py needs only the labels.
"""

from ml_collections import ConfigDict

from data_pipelines.datasets.jrdb_par import ACTIONS
from gadjax.config import shipped_config


def get_config() -> ConfigDict:
    config = shipped_config("jrdb_act")
    config.data.format = "jrdb_par"
    config.model.update(method="par", frozen_backbone=True, frames=1, width=1024, heads=16, dropout=0.2)
    config.model.update(multi_label=True, actions=ACTIONS)
    config.train.update(batch_size=4, learning_rate=2e-5, weight_decay=0.01, warmup_epochs=0, lowest_rate_share=1.0)
    return config
