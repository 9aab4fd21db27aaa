"""The relative crowd model on your own scene folders, of boxes or of ground positions.

    python -m gadjax.train --config configs/crowd.py --config.data.root=DIR --config.data.test=NAME,NAME

gadjax/config/settings.py and relative.py explain every setting.
"""

from ml_collections import ConfigDict

from gadjax.config import default_config


def get_config() -> ConfigDict:
    config = default_config("relative")
    config.data.update(format="scenes", root="data/scenes", split="all")
    # An example is 500 pairs of people.
    config.train.update(batch_size=2, micro_batch_size=2, optimiser="adamw", learning_rate=3e-3, weight_decay=0.3)
    config.train.update(epochs=130, warmup_epochs=4, lowest_rate_share=0.02)
    config.train.update(log_every=100, checkpoint_every=1000, validate_every_epochs=10, select_by="f1")
    return config
